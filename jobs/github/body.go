package github

import (
	"context"
	"net/url"
	"strings"

	"github.com/errand-bot/errand/templates/markdown"
)

const (
	// GitHub documents its limits in characters and enforces some in bytes.
	maxBodyBytes  = 65_000
	maxTitleBytes = 255
)

// marker is the hidden last line by which a post is found again.
func marker(key string) string {
	escaped := strings.NewReplacer("%3A", ":", "%2F", "/", "--", "-%2D").Replace(url.QueryEscape(key))
	return "<!-- errand:" + escaped + " -->"
}

// marked returns body, clipped to fit, with the marker of key.
func marked(key, body string) string {
	tail := "\n\n" + marker(key)
	return markdown.ClipDocument(maxBodyBytes-len(tail), strings.TrimRight(body, "\n")) + tail
}

// isOurs reports whether the App posted body with the marker of key. Anyone can copy a marker, so the author decides.
// viaApp is the id of the App that GitHub says posted it, or 0 where GitHub does not say.
func (a *App) isOurs(ctx context.Context, key, body string, author User, viaApp int64) (bool, error) {
	if !strings.HasSuffix(strings.TrimSpace(body), marker(key)) {
		return false, nil
	}
	return a.isAuthor(ctx, author, viaApp)
}

func (a *App) isAuthor(ctx context.Context, author User, viaApp int64) (bool, error) {
	if !author.Bot {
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
