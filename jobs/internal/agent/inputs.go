package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/errand-bot/errand/templates"
)

// Providers take 5 MB of base64 an image and 32 MB a request, and every request repeats the images.
const (
	MaxImageBytes     = 3_700_000
	MaxAllImagesBytes = 15_000_000
	maxImages         = 20
	maxBriefingText   = 64 << 10
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// takeInputs adds the new inputs to the conversation, together with whatever has changed in the brief.
func (r *run) takeInputs(ctx context.Context) error {
	inputs, err := r.Inputs(ctx)
	if err != nil {
		return fmt.Errorf("read the job's inputs: %w", err)
	}
	var said []string
	var images []Image
	for _, in := range inputs {
		if in.ID == "" {
			return errors.New("an input has no ID")
		}
		if slices.Contains(r.state.Taken, in.ID) {
			continue
		}
		r.state.Taken = append(r.state.Taken, in.ID)
		text := cmp.Or(strings.TrimSpace(printable(in.Text)), noText)
		for _, image := range in.Images {
			image.MediaType = http.DetectContentType(image.Data)
			if r.state.hasRoomFor(image, images) {
				images = append(images, image)
			} else {
				text += "\n\n" + imageLeftOut
			}
		}
		r.logTold("── Input %s ──\n%s", in.ID, clip(text, maxOutput))
		said = append(said, text)
	}
	if len(said) == 0 && (r.state.Outcome != nil || len(r.state.Turns) == 0) {
		return nil
	}
	if len(said) > 0 {
		if outcome := r.state.Outcome; outcome != nil && outcome.Question != nil {
			r.state.Said = append(r.state.Said, "You asked:\n"+Untrusted(outcome.Question.Text))
		}
		r.state.Said, r.state.Recent = append(r.state.Said, said...), nil
	}
	message, err := r.briefings()
	if err != nil {
		return err
	}
	if r.state.Outcome != nil {
		r.state.answer(said)
	} else {
		message = append(message, said...)
	}
	if len(message) > 0 || len(images) > 0 {
		r.state.tell(cmp.Or(strings.Join(message, "\n\n"), "These images came with that message."), images...)
	} else if len(said) == 0 {
		return nil
	}
	return r.save(ctx, false)
}

// answer makes inputs the result of the call that stopped the agent.
func (s *state) answer(said []string) {
	if s.Outcome.Question != nil || s.Outcome.KeepWaiting != nil {
		said = append(said, afterQuestion)
	}
	s.pending()[0].Result = strings.Join(said, "\n\n")
	s.Outcome = nil
}

func (s *state) hasRoomFor(image Image, added []Image) bool {
	all := append(slices.Clone(added), image)
	for _, t := range s.Turns {
		all = append(all, t.Images...)
	}
	size := 0
	for _, i := range all {
		size += len(i.Data)
	}
	return slices.Contains(imageTypes, image.MediaType) && len(image.Data) <= MaxImageBytes &&
		len(all) <= maxImages && size <= MaxAllImagesBytes
}

// systemPrompt is the same for every job, so that a later job on a thread keeps the cache and the reasoning.
func systemPrompt() (string, error) { return render("prompts/system", nil) }

// briefings returns the parts of the brief that the model has not seen as they now stand.
func (r *run) briefings() ([]string, error) {
	brief := r.Brief
	brief.PullRequestTemplate = clip(brief.PullRequestTemplate, maxBriefingText)
	brief.Repositories = slices.Clone(brief.Repositories)
	for i := range brief.Repositories {
		brief.Repositories[i].Instructions = clip(brief.Repositories[i].Instructions, maxBriefingText)
	}
	parts := []struct{ key, template string }{
		{"workspace", "prompts/workspace"},
		{"instructions", "prompts/instructions"},
		{"procedure", "skills/" + string(cmp.Or(brief.Kind, "general"))},
	}
	var fresh []string
	for _, part := range parts {
		text, err := render(part.template, brief)
		if err != nil {
			return nil, err
		}
		if sum := hash(text); r.state.Told[part.key] != sum {
			r.state.Told[part.key] = sum
			fresh = append(fresh, text)
		}
	}
	return fresh, nil
}

func render(name string, data any) (string, error) {
	text, err := templates.Render(name+".md.tmpl", data)
	if err != nil {
		return "", fmt.Errorf("render the agent's %s: %w", name, err)
	}
	return strings.TrimSpace(printable(text)), nil
}

func hash(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}
