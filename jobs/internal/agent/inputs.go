package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/plaintext"
)

// takeInputs adds the new inputs to the conversation, together with whatever has changed in the brief.
func (r *run) takeInputs(ctx context.Context) error {
	inputs, err := r.session.Inputs(ctx)
	if err != nil {
		return fmt.Errorf("read the job's inputs: %w", err)
	}
	if r.state.Outcome != nil && OnlyAsides(inputs) {
		return nil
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
		text := cmp.Or(strings.TrimSpace(plaintext.Printable(in.Text)), noText)
		for _, image := range in.Images {
			image.MediaType = http.DetectContentType(image.Data)
			if image.acceptable() && r.state.fitImages(append(images, image)...) {
				images = append(images, image)
			} else {
				text += "\n\n" + imageLeftOut
			}
		}
		r.logTold("── Input %s ──\n%s", in.ID, plaintext.ClipMiddle(text, maxOutput))
		if len(said) == 0 && r.state.Outcome != nil && r.state.Outcome.Question != nil {
			r.state.Said = append(r.state.Said, "You asked:\n"+Untrusted(r.state.Outcome.Question.Text))
		}
		if in.Report {
			r.state.Reports = append(r.state.Reports, len(r.state.Said))
		}
		r.state.Said = append(r.state.Said, text)
		r.state.Recent = nil
		said = append(said, text)
	}
	if len(said) == 0 && (r.state.Outcome != nil || len(r.state.Turns) == 0) {
		return nil
	}
	message, err := Briefings(r.session.Brief, r.state.Told)
	if err != nil {
		return err
	}
	message = append(message, said...)
	if len(message) == 0 {
		return nil
	}
	if r.state.Outcome != nil {
		r.state.resume()
	}
	r.state.tell(strings.Join(message, "\n\n"), images...)
	return r.save(ctx, false)
}

// resume closes the call that stopped the agent. The input is not its result, but a message of its own: models are
// trained to distrust instructions in a tool's result.
func (s *state) resume() {
	stopped := s.pending()[0]
	stopped.Result = replyFollows
	if s.Outcome.Awaited() != nil {
		stopped.Result += " " + afterQuestion
	}
	s.Outcome = nil
}
