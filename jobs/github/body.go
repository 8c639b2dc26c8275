package github

import (
	"context"
	"net/url"
	"regexp"
	"strings"

	"github.com/errand-bot/errand/templates/markdown"
)

const (
	// GitHub documents its limits in characters and enforces some in bytes.
	maxBodyBytes  = 65_000
	maxTitleBytes = 255

	cutNotice = "\n\n… (cut to fit GitHub's size limit)"
)

var fenceLine = regexp.MustCompile("^( *)(`{3,}|~{3,})([^`]*)$")

// marker is the hidden last line by which a post is found again.
func marker(key string) string {
	escaped := strings.NewReplacer("%3A", ":", "%2F", "/", "--", "-%2D").Replace(url.QueryEscape(key))
	return "<!-- errand:" + escaped + " -->"
}

// marked returns body, clipped to fit, with the marker of key.
func marked(key, body string) string {
	tail := "\n\n" + marker(key)
	return clipBody(maxBodyBytes-len(tail), strings.TrimRight(body, "\n")) + tail
}

// clipBody shortens Markdown without changing how the rest is read. It cuts between lines, since half a code span
// would become live markup, and closes a fence that the cut leaves open.
func clipBody(maxBytes int, body string) string {
	if len(body) <= maxBytes {
		return body
	}
	kept, closing := 0, ""
	for line := range strings.Lines(body) {
		after := closing
		if fence := fenceLine.FindStringSubmatch(strings.TrimRight(line, "\r\n")); fence != nil {
			if closing == "" {
				after = "\n" + fence[1] + fence[2]
			} else if strings.HasPrefix(fence[2], strings.TrimSpace(closing)) && strings.TrimSpace(fence[3]) == "" {
				after = ""
			}
		}
		if room := maxBytes - kept - len(after) - len(cutNotice); len(line) > room {
			part := ""
			if after == closing && (closing != "" || !strings.ContainsAny(line, "`<")) {
				part = markdown.Clip(room, line)
			}
			return strings.TrimRight(body[:kept]+part, "\n") + closing + cutNotice
		}
		kept, closing = kept+len(line), after
	}
	return body
}

// isOurs reports whether the App posted body with the marker of key. Anyone can copy a marker, so the author decides.
// viaApp is the id of the App that GitHub says posted it, or 0 where GitHub does not say.
func (a *App) isOurs(ctx context.Context, key, body string, author User, viaApp int64) (bool, error) {
	if !author.Bot || !strings.HasSuffix(strings.TrimSpace(body), marker(key)) {
		return false, nil
	}
	if viaApp != 0 {
		return viaApp == a.config.AppID, nil
	}
	identity, err := a.Identity(ctx)
	if _, retry := Retry(err); retry || ctx.Err() != nil {
		return false, err
	}
	// If GitHub will not name the App, a bot with our marker is far likelier to be us than not.
	return identity.Slug == "" || strings.EqualFold(author.Login, identity.BotLogin), nil
}
