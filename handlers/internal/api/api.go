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
			a.fail(w, r, command.Refuse(tooLarge,
				"the request is over %d bytes: shorten it, or have the operator raise limits.api_request_size", a.RequestBytes))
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
	*http.Request
	replyHeader http.Header
	service     *jobs.Service
	client      *jobs.Client
}

func (c Call) id() string { return c.PathValue("id") }

// An Operation returns its reply: a [file], a [reply], or else a value that is sent as JSON with status 200.
type Operation func(Call) (any, error)

// reply is a value with another status.
type reply struct {
	status int
	value  any
}

// file is content that is sent as it is.
type file struct {
	mediaType string
	content   []byte
}

const plainText = "text/plain; charset=utf-8"

// Handle makes a handler of an operation. Without [API.WithToken] before it, the caller is nobody.
func (a API) Handle(operation Operation) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		result, err := operation(Call{r, w.Header(), a.Jobs, a.Jobs.As(auth.TokenHolder(r.Context()))})
		if err == nil {
			err = send(w, http.StatusOK, result)
		}
		if err != nil {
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
		refusal = command.Refuse(internal, "the server failed: try again, or have the operator read its log")
	}
	type problem struct {
		Code    command.Code `json:"code"`
		Message string       `json:"message"`
		Missing []string     `json:"missing,omitempty"`
	}
	_ = send(w, statuses[refusal.Code], map[string]problem{"error": {refusal.Code, refusal.Message, refusal.Missing}})
}

func invalid(format string, args ...any) error {
	return command.Refuse(command.Invalid, format, args...)
}

func send(w http.ResponseWriter, status int, result any) error {
	if r, ok := result.(reply); ok {
		status, result = r.status, r.value
	}
	body, isFile := result.(file)
	if !isFile {
		content, err := json.Marshal(result)
		if err != nil {
			return fmt.Errorf("encode the reply: %w", err)
		}
		body = file{"application/json", append(content, '\n')}
	}
	w.Header().Set("Content-Type", body.mediaType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(body.content) // a client that has gone cannot be told
	return nil
}

// decode reads the body strictly, so that a misspelt field is not taken for a missing one. No body is an empty object.
func (c Call) decode(into any) error {
	decoder := json.NewDecoder(c.Body)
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
	text := c.URL.Query().Get(name)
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
func Description(Call) (any, error) {
	body, err := description()
	return file{"application/json", body}, err
}

// Unknown answers for a route that the API does not have.
func Unknown(c Call) (any, error) {
	return nil, command.Refuse(command.NotFound, "the API has no route %s %.200s: %s lists them, with their methods",
		c.Method, c.URL.Path, descriptionPath)
}
