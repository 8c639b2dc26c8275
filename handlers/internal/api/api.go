// Package api is the HTTP API. It decides nothing: each handler decodes a request, hands it to the caller's
// [jobs.Client], and encodes what comes back. openapi.yaml describes it.
package api

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/goccy/go-yaml"

	"github.com/errand-bot/errand/handlers/internal/auth"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
)

//go:embed openapi.yaml
var descriptionYAML []byte

var description = sync.OnceValues(func() ([]byte, error) { return yaml.YAMLToJSON(descriptionYAML) })

// API holds what the handlers share.
type API struct {
	Jobs *jobs.Service
	// RequestBytes bounds a request's body.
	RequestBytes int64
	Log          *slog.Logger
}

// The codes that only HTTP has.
const (
	tooLarge command.Code = "too_large"
	internal command.Code = "internal"
)

var statuses = map[command.Code]int{
	command.Invalid:         http.StatusBadRequest,
	command.Unauthenticated: http.StatusUnauthorized,
	command.Forbidden:       http.StatusForbidden,
	command.NotFound:        http.StatusNotFound,
	command.Conflict:        http.StatusConflict,
	tooLarge:                http.StatusRequestEntityTooLarge,
	internal:                http.StatusInternalServerError,
	command.Unavailable:     http.StatusServiceUnavailable,
}

// WithToken is the access rule of the API and of MCP. It lets through a request that has a good token and a body
// within the limit.
func (a API) WithToken(next http.Handler) http.Handler {
	return auth.Bearer(a.Jobs, a.fail, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, a.RequestBytes))
		if _, over := errors.AsType[*http.MaxBytesError](err); over {
			a.fail(w, r, &command.Refusal{Code: tooLarge, Message: fmt.Sprintf(
				"the request is over %d bytes: shorten it, or have the operator raise limits.api_request_size", a.RequestBytes)})
			return
		} else if err != nil {
			a.fail(w, r, invalid("the request's body was cut short: send it again"))
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	}))
}

// Call is one request, with the client of whoever made it.
type Call struct {
	w       http.ResponseWriter
	r       *http.Request
	service *jobs.Service
	client  *jobs.Client
}

// Handle makes a handler of an operation. Without [API.WithToken] before it, the caller is nobody.
func (a API) Handle(operation func(Call) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := operation(Call{w: w, r: r, service: a.Jobs, client: a.Jobs.As(auth.TokenHolder(r.Context()))}); err != nil {
			a.fail(w, r, err)
		}
	})
}

func (a API) fail(w http.ResponseWriter, r *http.Request, err error) {
	refusal, ok := errors.AsType[*command.Refusal](err)
	if !ok {
		if r.Context().Err() == nil {
			a.Log.Error("a request failed", "route", r.Pattern, "error", err)
		}
		refusal = &command.Refusal{Code: internal, Message: "the server failed: try again, or have the operator read its log"}
	}
	type problem struct {
		Code    command.Code `json:"code"`
		Message string       `json:"message"`
		Missing []string     `json:"missing,omitempty"`
	}
	_ = Call{w: w}.reply(statuses[refusal.Code], struct {
		Error problem `json:"error"`
	}{problem{refusal.Code, refusal.Message, refusal.Missing}})
}

func invalid(format string, args ...any) error {
	return &command.Refusal{Code: command.Invalid, Message: fmt.Sprintf(format, args...)}
}

func (c Call) reply(status int, value any) error {
	body, err := json.Marshal(value)
	if err == nil {
		c.send(status, "application/json", append(body, '\n'))
	}
	return err
}

func (c Call) send(status int, mediaType string, body []byte) {
	c.w.Header().Set("Content-Type", mediaType)
	c.w.Header().Set("X-Content-Type-Options", "nosniff")
	c.w.Header().Set("Cache-Control", "no-store")
	c.w.WriteHeader(status)
	_, _ = c.w.Write(body) // a client that has gone cannot be told
}

// decode reads the body strictly, so that a misspelt field is not taken for a missing one. No body is an empty object.
func (c Call) decode(into any) error {
	decoder := json.NewDecoder(c.r.Body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field != "" {
		return invalid("the field %q cannot hold a JSON %s: %s has its type", mistyped.Field, mistyped.Value, descriptionPath)
	} else if ok {
		return invalid("the body is a JSON %s: send an object", mistyped.Value)
	} else if err != nil && !errors.Is(err, io.EOF) {
		return invalid("the body cannot be read (%.200s): send a JSON object with the fields that %s lists",
			strings.TrimPrefix(err.Error(), "json: "), descriptionPath)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return invalid("the body goes on after its JSON object: send only one")
	}
	return nil
}

// number reads a whole number from the query.
func (c Call) number(name string, fallback, least, most int) (int, error) {
	text := c.r.URL.Query().Get(name)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, invalid("%s is %.40q: use a whole number from %d to %d", name, text, least, most)
	}
	return n, nil
}

const descriptionPath = "/api/v1/openapi.json"

// Description serves the OpenAPI description.
func Description(c Call) error {
	body, err := description()
	if err == nil {
		c.send(http.StatusOK, "application/json", body)
	}
	return err
}

// Unknown answers for a route that the API does not have.
func Unknown(c Call) error {
	return &command.Refusal{Code: command.NotFound, Message: fmt.Sprintf(
		"the API has no route %s %.200s: %s lists them, with their methods", c.r.Method, c.r.URL.Path, descriptionPath)}
}
