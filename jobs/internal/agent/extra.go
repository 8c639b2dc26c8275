package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/errand-bot/errand/jobs/plaintext"
)

// Tool is a tool that the runner adds to the agent's own, whichever engine runs. Its name, description and parameters
// should not vary between the jobs of a thread: a change costs the provider's cache and the model's reasoning.
type Tool struct {
	Name, Description string
	Parameters        []Parameter
	// Writes says that a call may change files, which are then saved.
	Writes bool
	// Call gets a JSON object that has every required parameter. Its error is treated as that of a [Workspace].
	Call func(ctx context.Context, args json.RawMessage) (Reply, error)
}

// Parameter is an argument of a [Tool].
type Parameter struct {
	Name, Description string
	Type              string   // "string", which is the default, "integer" or "boolean"
	Choices           []string // if set, the values that the model is offered; the tool checks them
	Optional          bool
}

// Reply is the result of a call. Text reaches the model as it is: see [Data].
type Reply struct {
	Text   string
	Images []Image
	// Public, if set, is what the log and the transcript show in place of Text, which is then for the model alone.
	Public string
}

// Data is a reply of a heading in Errand's own words, and content that is clipped and marked as untrusted.
func Data(heading, content string) Reply {
	return Reply{Text: heading + "\n" + Untrusted(plaintext.ClipMiddle(content, maxReadBytes))}
}

// Typed gives a tool its arguments as a struct.
func Typed[T any](call func(context.Context, T) (Reply, error)) func(context.Context, json.RawMessage) (Reply, error) {
	return func(ctx context.Context, raw json.RawMessage) (Reply, error) {
		args, err := decodeArgs[T](raw)
		if err != nil {
			return Reply{}, err
		}
		return call(ctx, args)
	}
}

func (t Tool) adopt() tool {
	var fields []property
	for _, p := range t.Parameters {
		fields = append(fields, property{p.Name, schema{Type: cmp.Or(p.Type, "string"), Description: p.Description, Enum: p.Choices}, p.Optional})
	}
	return tool{
		name: t.Name, description: t.Description, parameters: objectOf(fields...), writes: t.Writes,
		work: func(ctx context.Context, _ Workspace, args []byte) (Reply, error) { return t.Call(ctx, args) },
	}
}

// acceptable returns the reply in a form that every provider takes.
func (r Reply) acceptable() Reply {
	fit := Reply{Text: cmp.Or(plaintext.Printable(r.Text), noText), Public: r.Public}
	for _, image := range r.Images {
		image.MediaType = http.DetectContentType(image.Data)
		if image.acceptable() {
			fit.Images = append(fit.Images, image)
		} else {
			fit.Text += "\n\n" + imageLeftOut
		}
	}
	return fit
}

// logged is what people may read of the reply.
func (r Reply) logged() string { return cmp.Or(r.Public, r.Text) }
