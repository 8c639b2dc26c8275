package model

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// partLists are the fields, in any of the three APIs, that hold messages or their parts. A tool call's arguments are
// not among them: those are the agent's own data.
var partLists = []string{"system", "instructions", "messages", "input", "content", "output", "tool_changes"}

// reachesOut says how a request would have the provider reach the web, or "" if it would not. Besides a tool of the
// provider's, an image or a document that is given by its address does: fetching it would carry data out.
func reachesOut(holder object) string {
	if kind, found := providerTool(holder); found {
		return fmt.Sprintf("tools of type %q run outside the sandbox", kind)
	}
	source := holder.object("source")
	addresses := []string{
		source.text("url"), holder.text("file_url"), holder.address("image_url"), holder.address("video_url"),
		holder.address("audio_url"), holder.object("output").text("image_url"),
	}
	// Where a file's own base64 belongs, some servers also take an address.
	if slices.ContainsFunc(addresses, isRemote) || strings.Contains(holder.object("file").text("file_data"), "://") {
		return "the provider would fetch an address: send the image or document itself"
	}
	parts := source.objects("content")
	for _, field := range partLists {
		parts = append(parts, holder.objects(field)...)
	}
	for _, part := range parts {
		if how := reachesOut(part); how != "" {
			return how
		}
	}
	return ""
}

func isRemote(address string) bool { return address != "" && !strings.HasPrefix(address, "data:") }

func (o object) object(field string) object {
	var inner object
	_ = json.Unmarshal(o[field], &inner) // anything else reads as empty
	return inner
}

// address reads a field that is either an address, or an object with one.
func (o object) address(field string) string {
	if text := o.text(field); text != "" {
		return text
	}
	return o.object(field).text("url")
}
