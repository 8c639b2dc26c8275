// Package bedrock carries calls of Anthropic's Messages API to Amazon Bedrock's InvokeModel and
// InvokeModelWithResponseStream, signed with the server's AWS credentials. Replies come back as Anthropic would send
// them, so the gateway and the agents need know nothing of it.
package bedrock

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/encoding/httpbinding"
)

const eventStream = "application/vnd.amazon.eventstream"

// Config says whose credentials sign, and for where.
type Config struct {
	Region string
	// Profile is one in AWS's shared files. Without it the SDK's default chain finds the credentials.
	Profile string
	// OnSecret is told of each secret before it is used.
	OnSecret func(...string)
}

// Transport takes POST …/v1/messages. It is safe for concurrent use.
type Transport struct {
	config      Config
	credentials aws.CredentialsProvider
	signer      *v4.Signer
}

// New reads AWS's settings. It makes no request: credentials are fetched when a call needs them, and as they expire.
func New(cfg Config) (*Transport, error) {
	settings, err := config.LoadDefaultConfig(context.Background(), config.WithRegion(cfg.Region), config.WithSharedConfigProfile(cfg.Profile))
	if err != nil {
		return nil, fmt.Errorf("read the AWS settings: %w; check aws_profile and the AWS_ variables", err)
	}
	return &Transport{config: cfg, credentials: settings.Credentials, signer: v4.NewSigner()}, nil
}

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	defer r.Body.Close()
	call, err := translate(r.Body, r.Header.Values("Anthropic-Beta"))
	if err != nil {
		return failure(r, http.StatusBadRequest, err.Error()), nil
	}
	credentials, err := t.credentials.Retrieve(r.Context())
	if err != nil && r.Context().Err() != nil {
		return nil, err
	} else if err != nil {
		// The SDK's words can name accounts and files, and this reply may go into a sandbox.
		return failure(r, http.StatusUnauthorized, "the server has no AWS credentials, or could not renew them"), nil
	}
	t.config.OnSecret(credentials.SecretAccessKey, credentials.SessionToken)

	operation, accept := "invoke", "Accept"
	if call.stream {
		operation, accept = "invoke-with-response-stream", "X-Amzn-Bedrock-Accept"
	}
	// A model's id may be an ARN, whose slashes and colons must not split the path.
	target := fmt.Sprintf("%s://%s%s/model/%s/%s", r.URL.Scheme, r.URL.Host, strings.TrimSuffix(r.URL.EscapedPath(), "/v1/messages"),
		httpbinding.EscapePath(call.model, true), operation)
	out, err := http.NewRequestWithContext(r.Context(), http.MethodPost, target, bytes.NewReader(call.body))
	if err != nil {
		return nil, err
	}
	out.Header.Set("Content-Type", "application/json")
	out.Header.Set(accept, "application/json")
	sum := sha256.Sum256(call.body)
	if err := t.signer.SignHTTP(r.Context(), credentials, out, hex.EncodeToString(sum[:]), "bedrock", t.config.Region, time.Now()); err != nil {
		return nil, fmt.Errorf("sign the call to Bedrock: %w", err)
	}
	reply, err := http.DefaultTransport.RoundTrip(out)
	if err != nil {
		return nil, err
	}
	return asAnthropic(r, reply), nil
}

func asAnthropic(r *http.Request, reply *http.Response) *http.Response {
	id := reply.Header.Get("X-Amzn-Requestid")
	if reply.StatusCode >= http.StatusBadRequest {
		defer reply.Body.Close()
		body, _ := io.ReadAll(io.LimitReader(reply.Body, 1<<20)) // the status stands even if the body is cut
		name, _, _ := strings.Cut(reply.Header.Get("X-Amzn-Errortype"), ":")
		status, message := explain(reply.StatusCode, name, body)
		retryAfter := reply.Header.Values("Retry-After")
		reply = failure(r, status, message)
		reply.Header["Retry-After"] = retryAfter
	} else if strings.HasPrefix(reply.Header.Get("Content-Type"), eventStream) {
		reply.Body = newEvents(reply.Body)
		reply.ContentLength = -1
		reply.Header.Set("Content-Type", "text/event-stream")
	}
	reply.Header.Set("Request-Id", id)
	return reply
}
