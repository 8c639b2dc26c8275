// Package bedrocktest is a strict stand-in for Amazon Bedrock's runtime API, in front of a scripted model. It checks
// the signature and the body's fields, and streams in AWS's binary frames.
package bedrocktest

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// The only region and credentials that the stand-in accepts.
const (
	Region          = "eu-west-1"
	AccessKeyID     = "STANDINKEYID"
	SecretAccessKey = "the-stand-in-accepts-this-secret-alone"
	SessionToken    = "the-stand-in-accepts-this-token-alone"
)

// Environment gives AWS's SDK those credentials, and keeps it from every file and metadata address.
func Environment() []string {
	return []string{
		"AWS_ACCESS_KEY_ID=" + AccessKeyID, "AWS_SECRET_ACCESS_KEY=" + SecretAccessKey, "AWS_SESSION_TOKEN=" + SessionToken,
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=/dev/null", "AWS_SHARED_CREDENTIALS_FILE=/dev/null", "AWS_PROFILE=",
		"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=", "AWS_CONTAINER_CREDENTIALS_FULL_URI=", "AWS_WEB_IDENTITY_TOKEN_FILE=",
	}
}

// Server serves one model.
type Server struct {
	ModelID string
	// Model speaks Anthropic's Messages API, and needs no key.
	Model http.Handler
}

type exception struct {
	status        int
	name, message string
}

func invalid(message string) *exception {
	return &exception{http.StatusBadRequest, "ValidationException", message}
}

func (e *exception) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Amzn-Errortype", e.name+":http://internal.amazon.com/coral/com.amazon.bedrock/")
	w.WriteHeader(e.status)
	_ = json.NewEncoder(w).Encode(map[string]string{"message": e.message})
}

var (
	route  = regexp.MustCompile(`^/model/([^/]+)/invoke(-with-response-stream)?$`)
	fields = []string{
		"anthropic_version", "anthropic_beta", "max_tokens", "messages", "system", "temperature", "top_p", "top_k",
		"stop_sequences", "tools", "tool_choice", "thinking", "output_config", "context_management",
	}
	// refusedBetas are some that Anthropic's API takes and Bedrock does not.
	refusedBetas = regexp.MustCompile(`prompt-caching-scope-|advanced-tool-use-|oauth-|files-api-`)
)

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a body that is cut fails the signature
	call, streams, refused := s.read(r, body)
	if refused != nil {
		refused.write(w)
		return
	}
	reply, cut := s.ask(r, call)
	switch {
	case reply.Code != http.StatusOK:
		asException(reply.Code, reply.Body.Bytes()).write(w)
	case streams:
		stream(w, reply.Body.String(), cut)
	default:
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(reply.Body.Bytes())
	}
}

// read returns the call in Anthropic's form.
func (s *Server) read(r *http.Request, body []byte) (call []byte, streams bool, refused *exception) {
	parts := route.FindStringSubmatch(r.URL.EscapedPath())
	if parts == nil || r.Method != http.MethodPost {
		return nil, false, &exception{http.StatusNotFound, "UnknownOperationException", ""}
	}
	if refused := s.verify(r, body); refused != nil {
		return nil, false, refused
	}
	var request map[string]json.RawMessage
	switch id, _ := url.PathUnescape(parts[1]); {
	case id != s.ModelID:
		return nil, false, invalid("The provided model identifier is invalid.")
	case r.Header.Get("Content-Type") != "application/json" || json.Unmarshal(body, &request) != nil:
		return nil, false, invalid("Malformed input request, please reformat your input and try again.")
	case string(request["anthropic_version"]) != `"bedrock-2023-05-31"`:
		return nil, false, invalid("Invalid API version")
	case refusedBetas.Match(request["anthropic_beta"]):
		return nil, false, invalid("invalid beta flag")
	case string(request["messages"]) == "[]":
		return nil, false, invalid("messages: at least one message is required")
	case bytes.Contains(body, []byte(`"scope":"global"`)):
		return nil, false, invalid("cache_control.scope: Extra inputs are not permitted")
	}
	for field := range request {
		if !slices.Contains(fields, field) {
			return nil, false, invalid(field + ": Extra inputs are not permitted")
		}
	}
	streams = parts[2] != ""
	request["model"], request["stream"] = fmt.Appendf(nil, "%q", s.ModelID), fmt.Append(nil, streams)
	call, _ = json.Marshal(request)
	return call, streams, nil
}

func (s *Server) ask(r *http.Request, call []byte) (reply *httptest.ResponseRecorder, cut bool) {
	reply = httptest.NewRecorder()
	defer func() { cut = recover() != nil }()
	inner := httptest.NewRequestWithContext(r.Context(), http.MethodPost, "/v1/messages", bytes.NewReader(call))
	inner.Header.Set("Anthropic-Version", "2023-06-01")
	s.Model.ServeHTTP(reply, inner)
	return reply, false
}

func asException(status int, body []byte) *exception {
	switch {
	case status == http.StatusTooManyRequests:
		return &exception{status, "ThrottlingException", "Too many requests, please wait before trying again."}
	case status >= http.StatusInternalServerError:
		return &exception{http.StatusServiceUnavailable, "ServiceUnavailableException", "Bedrock is unable to process your request."}
	case status == http.StatusForbidden:
		return &exception{status, "AccessDeniedException",
			"User: arn:aws:sts::123456789012:assumed-role/errand/i is not authorized to perform: bedrock:InvokeModel"}
	case bytes.Contains(body, []byte("too long")):
		return invalid("Input is too long for requested model.")
	}
	return invalid(string(body))
}

func stream(w http.ResponseWriter, events string, cut bool) {
	w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
	for line := range strings.Lines(events) {
		data, isData := strings.CutPrefix(strings.TrimSpace(line), "data: ")
		var event struct{ Type string }
		if !isData || json.Unmarshal([]byte(data), &event) != nil || event.Type == "ping" {
			continue
		}
		if event.Type == "error" {
			_, _ = w.Write(frame([]byte(`{"message":"Try your request again."}`),
				":message-type", "exception", ":exception-type", "serviceUnavailableException"))
			return
		}
		chunk, _ := json.Marshal(struct {
			Bytes   []byte `json:"bytes"`
			Padding string `json:"p"`
		}{[]byte(data), "abcdefgh"})
		_, _ = w.Write(frame(chunk, ":event-type", "chunk", ":content-type", "application/json", ":message-type", "event"))
	}
	if cut {
		// The reply ends in good order, so that only the frame shows the cut.
		_, _ = w.Write(frame([]byte("{}"), ":message-type", "event")[:12])
	}
}

// frame encodes one message of the event stream. Headers are names and values in turn.
func frame(payload []byte, headers ...string) []byte {
	const stringType, overhead = 7, 16
	var block []byte
	for pair := range slices.Chunk(headers, 2) {
		block = append(append(append(block, byte(len(pair[0]))), pair[0]...), stringType)
		block = append(binary.BigEndian.AppendUint16(block, uint16(len(pair[1]))), pair[1]...)
	}
	out := binary.BigEndian.AppendUint32(nil, uint32(len(block)+len(payload)+overhead))
	out = binary.BigEndian.AppendUint32(out, uint32(len(block)))
	out = slices.Concat(binary.BigEndian.AppendUint32(out, crc32.ChecksumIEEE(out)), block, payload)
	return binary.BigEndian.AppendUint32(out, crc32.ChecksumIEEE(out))
}
