package azure

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/google/uuid"

	"github.com/errand-bot/errand/sandbox"
)

const (
	apiVersion     = "2026-02-01-preview"
	pageSize       = 100
	maxReplyBytes  = 16 << 20
	requestTimeout = 2 * time.Minute
	attempts       = 4
	firstPause     = 250 * time.Millisecond
	longestPause   = time.Minute
	// tokenMargin is how long before its end a token is replaced.
	tokenMargin = 5 * time.Minute
)

// api calls one sandbox group.
type api struct {
	group, scope string
	credential   azcore.TokenCredential
	client       *http.Client
	log          *slog.Logger

	mu    sync.Mutex
	token azcore.AccessToken
}

// request is one call.
type request struct {
	// op completes "could not", and names no id.
	op, method, path string
	query            url.Values
	// body is sent as JSON, unless it is a []byte.
	body, into any
	// repeatable marks a request that may be sent again although it may have been carried out.
	repeatable bool
}

// problem is a refusal by Azure. Its detail names ids, so only the log gets that.
type problem struct {
	Status int    `json:"-"`
	Title  string `json:"title"`
	Detail string `json:"detail"`
	wait   time.Duration
}

func (p *problem) Error() string {
	return fmt.Sprintf("Azure answered %d %.80s", p.Status, cmp.Or(p.Title, http.StatusText(p.Status)))
}

func (p *problem) isQuota() bool {
	text := strings.ToLower(p.Title + " " + p.Detail)
	return strings.Contains(text, "quota") || strings.Contains(text, "capacity")
}

// statusOf returns 0 for an error that is no answer of Azure's.
func statusOf(err error) int {
	if p, ok := errors.AsType[*problem](err); ok {
		return p.Status
	}
	return 0
}

// inDoubt reports whether a request that failed may have been carried out.
func inDoubt(err error) bool {
	failure, ok := errors.AsType[*sandbox.Error](err)
	return ok && failure.Retryable && (statusOf(err) == 0 || statusOf(err) >= http.StatusInternalServerError)
}

func (a *api) address(path string, query url.Values) string {
	all := url.Values{"api-version": {apiVersion}}
	maps.Copy(all, query)
	return a.group + path + "?" + all.Encode()
}

func (a *api) header(ctx context.Context) (http.Header, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	// Not every credential keeps its token: that of the Azure CLI would start a process for each request.
	if time.Until(a.token.ExpiresOn) < tokenMargin {
		token, err := a.credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{a.scope}})
		if err == nil {
			a.token = token
		} else if time.Now().After(a.token.ExpiresOn) {
			a.log.Warn("could not sign in to Azure", "error", err)
			failure := sandbox.Errorf(sandbox.CodeUnavailable, "sign in to Azure", "no credential gave a token; give Errand a managed "+
				"or workload identity, or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET, or run `az login`")
			failure.Retryable = a.token.Token != "" // it has worked before
			return nil, failure
		}
	}
	return http.Header{"Authorization": {"Bearer " + a.token.Token}, "X-Ms-Client-Request-Id": {uuid.NewString()}}, nil
}

// call returns a *sandbox.Error, or the context's.
func (a *api) call(ctx context.Context, r request) error {
	for attempt, pause := 1, firstPause; ; attempt, pause = attempt+1, 2*pause {
		err := a.once(ctx, r)
		refused, _ := errors.AsType[*problem](err)
		throttled := refused != nil && refused.Status == http.StatusTooManyRequests && !refused.isQuota()
		repeatable := r.repeatable || r.method == http.MethodGet || r.method == http.MethodDelete
		if again := throttled || repeatable && inDoubt(err); !again || attempt == attempts {
			return err
		}
		if throttled {
			pause = max(pause, refused.wait)
		}
		if err := sleep(ctx, min(pause, longestPause)); err != nil {
			return err
		}
	}
}

func (a *api) once(parent context.Context, r request) error {
	ctx, cancel := context.WithTimeout(parent, requestTimeout)
	defer cancel()
	header, err := a.header(ctx)
	if err != nil {
		return cmp.Or(parent.Err(), err)
	}
	body, raw := r.body.([]byte)
	if raw {
		header.Set("Content-Type", "application/octet-stream")
	} else if r.body != nil {
		header.Set("Content-Type", "application/json")
		if body, err = json.Marshal(r.body); err != nil {
			return sandbox.Typed(r.op, err)
		}
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, a.address(r.path, r.query), bytes.NewReader(body))
	if err != nil {
		return sandbox.Typed(r.op, err)
	}
	outgoing.Header = header
	reply, err := a.client.Do(outgoing)
	if err != nil {
		return cmp.Or(parent.Err(), a.unreachable(r.op, err))
	}
	defer reply.Body.Close()
	if reply.StatusCode/100 != 2 {
		return a.refusal(r.op, reply)
	}
	if r.into != nil {
		if err := json.NewDecoder(io.LimitReader(reply.Body, maxReplyBytes)).Decode(r.into); err != nil {
			return cmp.Or(parent.Err(), a.unreachable(r.op, err))
		}
	}
	return nil
}

func (a *api) unreachable(op string, cause error) error {
	a.log.Warn("a request to Azure failed", "to", op, "error", cause)
	return sandbox.Unreachable(op, "Azure gave no answer that could be read; check sandbox.azure.region and this machine's network")
}

func (a *api) refusal(op string, reply *http.Response) error {
	p := &problem{Status: reply.StatusCode}
	_ = json.NewDecoder(io.LimitReader(reply.Body, maxReplyBytes)).Decode(p) // a gateway's page is no JSON
	if seconds, err := strconv.Atoi(reply.Header.Get("Retry-After")); err == nil {
		p.wait = time.Duration(seconds) * time.Second
	}
	if p.Title != "SandboxNotFound" && p.Title != "FileNotFound" {
		a.log.Warn("Azure refused a request", "to", op, "status", p.Status, "title", p.Title, "detail", p.Detail,
			"request", reply.Header.Get("X-Ms-Request-Id"))
	}
	fix := "check the settings under sandbox.azure; the server's log has Azure's reason"
	switch {
	case p.isQuota():
		return sandbox.Unreachable(op, "%w; raise the subscription's quota in this region, or lower workers or sandbox.azure.cpus", p)
	case p.Status >= http.StatusInternalServerError, p.Status == http.StatusTooManyRequests, p.Status == http.StatusConflict:
		return sandbox.Unreachable(op, "%w", p)
	case p.Status == http.StatusUnauthorized:
		fix = "check that Errand's identity is in the subscription's tenant, and sandbox.azure.token_scope"
	case p.Status == http.StatusForbidden:
		fix = "give Errand's identity the role Container Apps SandboxGroup Data Owner on the group, and allow it some minutes"
	case p.Status == http.StatusRequestEntityTooLarge:
		fix = "put a Linux build of Errand on a private disk, and name its path in sandbox.guest"
	}
	return sandbox.Errorf(sandbox.CodeUnavailable, op, "%w; %s", p, fix)
}

// page is a bare array, or an object with one as in later versions of the API.
type page[T any] []T

func (p *page[T]) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("[")) {
		return json.Unmarshal(data, (*[]T)(p))
	}
	var wrapped struct{ Value *[]T }
	if err := json.Unmarshal(data, &wrapped); err != nil || wrapped.Value == nil {
		return cmp.Or(err, errors.New("the reply holds no list"))
	}
	*p = *wrapped.Value
	return nil
}

// labelled is what lists return.
type labelled interface{ labelled() labels }

// list returns all that has the labels. It checks Azure's filtering, because callers delete what it returns.
func list[T labelled](ctx context.Context, a *api, path string, wanted labels) ([]T, error) {
	var all []T
	for number := 1; ; number++ {
		query := url.Values{"Page": {strconv.Itoa(number)}, "PageSize": {strconv.Itoa(pageSize)}}
		if len(wanted) > 0 {
			query.Set("labels", wanted.selector())
		}
		var got page[T]
		if err := a.call(ctx, request{op: "list " + path[1:], method: http.MethodGet, path: path, query: query, into: &got}); err != nil {
			return nil, err
		}
		all = append(all, got...)
		if len(got) < pageSize {
			return slices.DeleteFunc(all, func(one T) bool { return !one.labelled().include(wanted) }), nil
		}
	}
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}
