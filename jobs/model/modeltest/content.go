package modeltest

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// content is a string or a list of blocks, which every format allows.
type content []block

// block has the fields of every kind of block, in every format. A field that is not here, such as cache_control, is
// not part of what reasoning is bound to.
type block struct {
	Type, Text          string
	Thinking, Signature string
	ID, Name            string
	Input               json.RawMessage
	ToolUseID           string `json:"tool_use_id"`
	Content             content
	ImageURL            json.RawMessage `json:"image_url"`
	Source              struct {
		MediaType string `json:"media_type"`
		Data      string
	}
	plain bool // it was sent as a string, which means the same as one block of text
}

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]block)(c))
	}
	err := json.Unmarshal(data, &text)
	*c = content{{Type: "text", Text: text, plain: true}}
	return err
}

func (c content) text() string {
	var texts []string
	for _, b := range c {
		if b.Text != "" {
			texts = append(texts, b.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// message reads the content of an OpenAI message, whose blocks must be of the given types.
func (c content) message(role Role, types ...string) (Message, error) {
	m := Message{Role: role, Text: c.text()}
	for _, b := range c {
		if !b.plain && !slices.Contains(types, b.Type) {
			return m, fmt.Errorf("invalid content type %q for the role %s", b.Type, role)
		}
		if b.ImageURL == nil {
			continue
		}
		var image struct{ URL string }
		target := any(&image)
		if b.Type == "input_image" {
			target = &image.URL
		}
		if err := json.Unmarshal(b.ImageURL, target); err != nil {
			return m, fmt.Errorf("invalid image_url: %w", err)
		}
		mediaType, data, _ := strings.Cut(strings.TrimPrefix(image.URL, "data:"), ";base64,")
		if err := checkImage(mediaType, data); err != nil {
			return m, err
		}
		m.Images++
	}
	return m, nil
}

// images counts and checks those in the content of an Anthropic tool result.
func (c content) images() (n int, err error) {
	for _, b := range c {
		if b.Type == "image" {
			n, err = n+1, errors.Join(err, checkImage(b.Source.MediaType, b.Source.Data))
		}
	}
	return n, err
}

func checkImage(mediaType, data string) error {
	image, err := base64.StdEncoding.DecodeString(data)
	if err != nil || !strings.HasPrefix(mediaType, "image/") || http.DetectContentType(image) != mediaType {
		return errors.New("the image does not match its media type")
	}
	return nil
}

type objectSchema struct {
	Type       string
	Properties json.RawMessage
}
