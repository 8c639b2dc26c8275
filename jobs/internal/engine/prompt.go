package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/templates"
)

// The fixed sentences that a program may be given.
const (
	recorded    = "Errand has recorded this, and stops you now. Call nothing more; what follows comes as a message."
	tooLate     = "Refused: an earlier call has stopped your work."
	interrupted = "You were stopped in the middle of your work, and have been started again. Your last call may be " +
		"undone or partly done, and no process of yours still runs. Look at the files, then go on."
	nudge = "Nobody reads a reply that calls no tool. Call Errand's tool finish if the work is done, or ask_human if " +
		"you need an answer; otherwise go on."
	afterQuestion = "If this neither answers your question nor tells you to go on, call keep_waiting instead of asking again."
	goOn          = "Go on with the work."
	imageLeftOut  = "(An attached image could not be shown to you.)"
)

// imageExtensions are the kinds of image that every provider takes.
var imageExtensions = map[string]string{"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp"}

func (r *run) newInputs(ctx context.Context) ([]agent.Input, error) {
	inputs, err := r.session.Inputs(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the job's inputs: %w", err)
	}
	inputs = slices.DeleteFunc(slices.Clone(inputs), func(in agent.Input) bool { return slices.Contains(r.state.Taken, in.ID) })
	if r.state.Outcome != nil && agent.OnlyAsides(inputs) {
		return nil, nil
	}
	return inputs, nil
}

// takeInputs moves the new inputs into the state, where they wait for the next launch.
func (r *run) takeInputs(ctx context.Context) error {
	inputs, err := r.newInputs(ctx)
	if err != nil || len(inputs) == 0 {
		return err
	}
	for _, in := range inputs {
		m := message{Text: plaintext.Printable(in.Text)}
		for _, image := range in.Images {
			image.MediaType = http.DetectContentType(image.Data)
			if imageExtensions[image.MediaType] != "" {
				m.Images = append(m.Images, image)
			} else {
				m.Text += "\n\n" + imageLeftOut
			}
		}
		r.state.Taken = append(r.state.Taken, in.ID)
		r.state.Unheard = append(r.state.Unheard, m)
		r.journal.input(in.ID, m)
	}
	if o := r.state.Outcome; o != nil && o.Awaited() != nil {
		r.state.Unheard = append(r.state.Unheard, message{Text: afterQuestion})
	}
	r.state.Outcome = nil
	return r.save(ctx, false)
}

// compose makes the launch's prompt of all that the program's conversation lacks.
func (l *launch) compose(note string) (err error) {
	if l.system, err = l.systemPrompt(); err != nil {
		return err
	}
	var parts []string
	l.told = map[string]string{}
	if l.resumed {
		maps.Copy(l.told, l.state.Told)
	} else if !l.takesSystem {
		parts = append(parts, l.system)
	}
	briefings, err := agent.Briefings(l.session.Brief, l.told)
	if err != nil {
		return err
	}
	parts = append(parts, briefings...)

	earlier := transcript(l.journal.copy(), verbatim)
	lost := !l.resumed && slices.ContainsFunc(earlier, func(m agent.Message) bool { return m.FromAgent })
	if lost {
		parts = append(parts, recap(earlier), goOn) // the unheard inputs are in it
	} else if l.resumed && (note != "" || len(l.state.Unheard) == 0) {
		parts = append(parts, cmp.Or(note, goOn))
	}
	for _, m := range l.state.Unheard {
		if !lost {
			parts = append(parts, m.Text)
		}
		l.prompt.Images = append(l.prompt.Images, m.Images...)
	}
	l.prompt.Text = strings.Join(parts, "\n\n")
	return nil
}

func (r *run) systemPrompt() (string, error) {
	common, err := agent.SystemPrompt()
	if err != nil {
		return "", err
	}
	view := struct {
		Prefix, Model string
		Tools         []string
	}{Prefix: r.toolPrefix}
	if r.Subscription == nil {
		view.Model = r.session.Model.Name()
	}
	for _, spec := range r.tools.Specs() {
		view.Tools = append(view.Tools, spec.Name)
	}
	own, err := templates.Render("prompts/engine.md.tmpl", view)
	return common + "\n\n" + strings.TrimSpace(own), err
}

// imageFlags puts the prompt's images in the sandbox, and names each after the flag.
func (l *launch) imageFlags(ctx context.Context, flag string) ([]string, error) {
	var args []string
	for i, image := range l.prompt.Images {
		name := fmt.Sprintf("%s/image-%d%s", home, i+1, imageExtensions[image.MediaType])
		if err := l.Sandbox.WriteFile(ctx, name, image.Data); err != nil {
			return nil, err
		}
		args = append(args, flag+"="+name)
	}
	return args, nil
}
