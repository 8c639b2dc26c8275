package github

import (
	"regexp"
	"strings"
)

// maxAppendedBytes bounds what is kept of other people's text, so that it cannot crowd out the evidence.
const maxAppendedBytes = 10_000

var taskItem = regexp.MustCompile(`(?m)^([ \t]*(?:[-*+]|\d+[.)])[ \t]+)\[([ xX])\](.*)$`)

// rewritten returns body with the marker of key, and with what people did to the present text: the boxes that they
// ticked, and whatever they added below the marker.
func rewritten(present, key, body string) string {
	ours, appended, _ := strings.Cut(present, marker(key))
	if strings.TrimSpace(appended) == "" {
		appended = ""
	}
	tail := "\n\n" + marker(key) + clipBody(maxAppendedBytes, appended)
	return clipBody(maxBodyBytes-len(tail), strings.TrimRight(keepTicks(ours, body), "\n")) + tail
}

// keepTicks gives each box in body the state that it has in present. Boxes with the same words match in order.
func keepTicks(present, body string) string {
	states := map[string][]string{}
	for _, item := range taskItem.FindAllStringSubmatch(present, -1) {
		words := strings.TrimSpace(item[3])
		states[words] = append(states[words], item[2])
	}
	return taskItem.ReplaceAllStringFunc(body, func(line string) string {
		item := taskItem.FindStringSubmatch(line)
		words := strings.TrimSpace(item[3])
		left := states[words]
		if len(left) == 0 {
			return line
		}
		states[words] = left[1:]
		return item[1] + "[" + left[0] + "]" + item[3]
	})
}
