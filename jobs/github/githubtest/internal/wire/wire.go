// Package wire holds the JSON shapes of GitHub's replies and webhooks: every field that the published description
// requires, and the optional ones that GitHub sends and an App may want.
package wire

import (
	"encoding/json"
	"reflect"
	"time"
)

// Time is written in whole seconds of UTC, and as null when zero.
type Time time.Time

// MarshalJSON implements json.Marshaler.
func (t Time) MarshalJSON() ([]byte, error) {
	if time.Time(t).IsZero() {
		return []byte("null"), nil
	}
	return json.Marshal(time.Time(t).UTC().Format(time.RFC3339))
}

// Text is a string that is written as null when empty.
type Text string

// MarshalJSON implements json.Marshaler.
func (t Text) MarshalJSON() ([]byte, error) {
	if t == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(t))
}

// Null is a required field for a feature that the stand-in lacks.
type Null = *struct{}

// Empty is a required list that is always empty.
type Empty [0]struct{}

// Link is an entry of a _links object.
type Link struct {
	Href string `json:"href"`
}

// Links returns a T whose fields, all strings, are base followed by their `link` tag.
func Links[T any](base string) T {
	var links T
	value := reflect.ValueOf(&links).Elem()
	for i := range value.NumField() {
		value.Field(i).SetString(base + value.Type().Field(i).Tag.Get("link"))
	}
	return links
}

// Error is the body of a refusal. Errors holds FieldError values, or plain strings on the routes that send those.
type Error struct {
	Message          string `json:"message"`
	Errors           []any  `json:"errors,omitempty"`
	URL              string `json:"url,omitempty"`
	DocumentationURL string `json:"documentation_url"`
	Status           string `json:"status"`
}

// FieldError says which part of a request failed validation.
type FieldError struct {
	Resource string `json:"resource"`
	Code     string `json:"code"`
	Field    string `json:"field,omitempty"`
	Message  string `json:"message,omitempty"`
}
