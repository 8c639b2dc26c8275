package agent

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/templates"
)

const maxBriefingText = 64 << 10

// SystemPrompt is the same for every job, so that a later job on a thread keeps the cache and the reasoning.
func SystemPrompt() (string, error) { return render("prompts/system", nil) }

// Briefings returns the parts of the brief that the model has not seen as they now stand, to be sent ahead of the
// inputs. It notes them in told, which an engine keeps in its state and which is empty for a new conversation.
func Briefings(brief Brief, told map[string]string) ([]string, error) {
	brief.PullRequestTemplate = plaintext.ClipMiddle(brief.PullRequestTemplate, maxBriefingText)
	parts := []struct{ key, template string }{
		{"workspace", "prompts/workspace"},
		{"map", "prompts/map"},
		{"operator", "prompts/operator"},
		{"instructions", "prompts/instructions"},
		{"memory", "prompts/memory"},
		{"procedure", "prompts/skills"},
	}
	var fresh []string
	for _, part := range parts {
		// Once the agent has been at work, it knows the files better than a new map would.
		if part.key == "map" && told[part.key] != "" {
			continue
		}
		text, err := render(part.template, brief)
		if err != nil {
			return nil, err
		}
		if sum := hash(text); told[part.key] != sum && text != "" {
			told[part.key] = sum
			fresh = append(fresh, text)
		}
	}
	return fresh, nil
}

// MarkedMap is the map as a prompt shows it. Whoever wrote a branch chose the names of its files.
func (r Repository) MarkedMap() string { return Untrusted(r.Map) }

func render(name string, data any) (string, error) {
	text, err := templates.Render(name+".md.tmpl", data)
	if err != nil {
		return "", fmt.Errorf("render the agent's %s: %w", name, err)
	}
	return strings.TrimSpace(plaintext.Printable(text)), nil
}

func hash(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}
