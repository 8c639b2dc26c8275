package bedrock

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"
)

// events reads Bedrock's binary event stream as server-sent events.
type events struct {
	io.Closer
	frames  *bufio.Reader
	decoder *eventstream.Decoder
	pending bytes.Buffer
}

func newEvents(body io.ReadCloser) *events {
	return &events{Closer: body, frames: bufio.NewReader(body), decoder: eventstream.NewDecoder()}
}

func (e *events) Read(p []byte) (int, error) {
	for e.pending.Len() == 0 {
		if _, err := e.frames.Peek(1); err != nil {
			return 0, err
		}
		frame, err := e.decoder.Decode(e.frames, nil)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF // within a frame
		}
		if err == nil {
			err = e.translate(frame)
		}
		if err != nil {
			return 0, fmt.Errorf("read Bedrock's event stream: %w", err)
		}
	}
	return e.pending.Read(p)
}

// exceptionStatus is what each exception within a stream would be as a reply of its own.
var exceptionStatus = map[string]int{
	"throttlingException": http.StatusTooManyRequests, "validationException": http.StatusBadRequest,
	"serviceUnavailableException": http.StatusServiceUnavailable,
}

func (e *events) translate(frame eventstream.Message) error {
	header := func(name string) string {
		if value := frame.Headers.Get(name); value != nil {
			return value.String()
		}
		return ""
	}
	if header(":message-type") != "event" {
		name := cmp.Or(header(":exception-type"), header(":error-code"))
		status, message := explain(cmp.Or(exceptionStatus[name], http.StatusInternalServerError), name, frame.Payload)
		fmt.Fprintf(&e.pending, "event: error\ndata: %s\n\n", errorBody(status, message))
		return nil
	}
	if header(":event-type") != "chunk" {
		return nil
	}
	var chunk struct{ Bytes []byte }
	var event struct{ Type string }
	var line bytes.Buffer
	if json.Unmarshal(frame.Payload, &chunk) != nil || json.Unmarshal(chunk.Bytes, &event) != nil || json.Compact(&line, chunk.Bytes) != nil {
		return errors.New("a chunk is not JSON")
	}
	fmt.Fprintf(&e.pending, "event: %s\ndata: %s\n\n", event.Type, line.Bytes())
	return nil
}

var arn = regexp.MustCompile(`arn:aws[\w-]*:[^\s"',]+`)

// explain gives the status and the words with which Anthropic reports the same failure, since agents act on those.
func explain(status int, name string, body []byte) (int, string) {
	var exception struct{ Message string }
	_ = json.Unmarshal(body, &exception) // a proxy may answer in HTML
	name = cmp.Or(name, http.StatusText(status))
	said := strings.TrimSuffix(name+": "+arn.ReplaceAllString(exception.Message, "[arn]"), ": ")
	switch lower := strings.ToLower(said); {
	case status == http.StatusForbidden && name != "AccessDeniedException":
		// A refused signature is quoted back, with the session's token.
		return http.StatusUnauthorized, name + ": AWS did not accept the server's credentials or their signature"
	case status == http.StatusBadRequest && (strings.Contains(lower, "model identifier is invalid") || strings.Contains(lower, "on-demand throughput")):
		return http.StatusNotFound, said
	case status == http.StatusBadRequest && strings.Contains(lower, "input is too long"):
		return status, "prompt is too long: " + said
	case name == "ServiceQuotaExceededException":
		return http.StatusTooManyRequests, said
	case status == http.StatusFailedDependency: // the model itself failed
		return http.StatusInternalServerError, said
	}
	return status, said
}

var errorTypes = map[int]string{
	http.StatusBadRequest: "invalid_request_error", http.StatusUnauthorized: "authentication_error",
	http.StatusForbidden: "permission_error", http.StatusNotFound: "not_found_error",
	http.StatusRequestEntityTooLarge: "request_too_large", http.StatusTooManyRequests: "rate_limit_error",
	http.StatusServiceUnavailable: "overloaded_error",
}

func errorBody(status int, message string) []byte {
	return fmt.Appendf(nil, `{"type":"error","error":{"type":%q,"message":%s}}`, cmp.Or(errorTypes[status], "api_error"), encode(message))
}

func failure(r *http.Request, status int, message string) *http.Response {
	return &http.Response{
		StatusCode: status, Header: http.Header{"Content-Type": {"application/json"}}, ContentLength: -1, Request: r,
		Body: io.NopCloser(bytes.NewReader(errorBody(status, message))),
	}
}
