package github

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	gh "github.com/google/go-github/v66/github"
)

const (
	callTimeout   = time.Minute
	maxReplyBytes = 64 << 20
	pageSize      = 100
)

var nextLink = regexp.MustCompile(`<[^>?]*\?([^>]*)>;\s*rel="next"`)

// request is one call to the API.
type request struct {
	op     string      // completes "Errand could not …"
	needs  permissions // of the token
	method string      // default GET
	path   string      // escaped; below the API's root for an App and below the repository for a Repo
	query  string
	accept string
	body   any
	into   any
	// field, if set, is the one field of the reply that is read.
	field string
	// polled makes the request conditional, which costs no quota while the answer stays the same.
	polled bool
	// repeatable is set for a request other than a GET that does no more when it is made twice.
	repeatable bool
	// anyWorker is set for a write that Config.MayWrite is not asked about, so a worker that has lost its job may make
	// it.
	anyWorker bool
	// beyondRepo is set when a repository's token is used for a path that is not below that repository's.
	beyondRepo bool
	// oftenRefused is set where "not found" or "not allowed" is an everyday answer, which is believed with no wait from
	// a token that GitHub has taken.
	oftenRefused bool
	// ownLimit is set where GitHub keeps a rate limit apart, so that reaching it holds up no other call.
	ownLimit bool
	// forGit keeps the token apart from the API's, since git's servers may hear of it later.
	forGit bool
}

// scope is that of the token for the request.
func (req request) scope(repo RepoRef) tokenKey { return tokenKey{repo, req.needs, req.forGit} }

func (req request) decode(body []byte) error {
	if req.field != "" {
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(body, &fields); err != nil || fields[req.field] == nil {
			return err
		}
		body = fields[req.field]
	}
	return json.Unmarshal(body, req.into)
}

// sender makes a request and returns the query of the next page, if there is one.
type sender func(context.Context, request) (next string, err error)

// exchange sends a request. One that is safe to repeat is retried by [Persist], and any other is sent once.
func (a *App) exchange(ctx context.Context, client *gh.Client, installation int64, req request) (string, error) {
	once := func() (string, error) { return a.exchangeOnce(ctx, client, installation, req) }
	if req.method != "" && req.method != http.MethodGet && !req.repeatable {
		return once()
	}
	return Persist(ctx, isTemporary, once)
}

// exchangeOnce makes one request, unless the installation is waiting out a rate limit: carrying on risks a ban.
func (a *App) exchangeOnce(ctx context.Context, client *gh.Client, installation int64, req request) (string, error) {
	a.mu.Lock()
	pausedUntil := a.pauses[installation].until
	a.mu.Unlock()
	if time.Now().Before(pausedUntil) {
		return "", &Error{Kind: ErrRateLimited, Op: req.op, RetryAt: pausedUntil}
	}
	address := req.path
	if req.query != "" {
		address += "?" + req.query
	}
	outgoing, err := client.NewRequest(cmp.Or(req.method, http.MethodGet), address, req.body)
	if err != nil {
		return "", fmt.Errorf("%s: %w", req.op, err)
	}
	outgoing.Header.Set("Accept", cmp.Or(req.accept, "application/vnd.github+json"))
	key := cacheKey{installation, address}
	var known reply
	if req.polled {
		known = a.cache.get(key)
	}
	got, err := fetch(ctx, client, outgoing, known)
	if err == nil && req.into != nil {
		err = req.decode(got.body)
	}
	if err != nil {
		return "", a.failed(ctx, installation, req, err)
	}
	if req.polled {
		a.cache.put(key, got)
	}
	return got.next, nil
}

// fetch returns the reply to a request, or known if GitHub says that it still holds.
func fetch(ctx context.Context, client *gh.Client, outgoing *http.Request, known reply) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if known.etag != "" {
		outgoing.Header.Set("If-None-Match", known.etag)
	}
	incoming, err := client.BareDo(ctx, outgoing)
	if incoming == nil {
		return reply{}, err
	}
	defer incoming.Body.Close()
	got := reply{etag: incoming.Header.Get("ETag")}
	// Only the link's query is used, so a link cannot lead the token elsewhere.
	if link := nextLink.FindStringSubmatch(incoming.Header.Get("Link")); link != nil {
		got.next = link[1]
	}
	if incoming.StatusCode == http.StatusNotModified {
		known.next = cmp.Or(got.next, known.next)
		return known, nil
	}
	if err != nil {
		return reply{}, err
	}
	got.body, err = io.ReadAll(io.LimitReader(incoming.Body, maxReplyBytes))
	return got, err
}

// callError names the operation in an error. Whatever is not GitHub's answer or the caller's doing is temporary.
func callError(ctx context.Context, op string, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("%s: %w", op, ctx.Err())
	}
	if e, answered := errors.AsType[*Error](err); answered {
		e.Op = op
		return e
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // the URL of a download is a credential
	}
	return &Error{Kind: ErrTemporary, Op: op, Message: err.Error()}
}

// failed completes the error of a request, and notes a rate limit.
func (a *App) failed(ctx context.Context, installation int64, req request, err error) error {
	err = callError(ctx, req.op, err)
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	if errors.Is(e, ErrPermission) && e.Permission == "" {
		e.Permission = req.needs.String()
	}
	if errors.Is(e, ErrRateLimited) && !req.ownLimit {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.pauses[installation] = a.pauses[installation].extend(e, time.Now())
	}
	return e
}

// eachPage hands visit one page after another, until it returns false.
func eachPage[Page any](ctx context.Context, send sender, req request, visit func(Page) bool) error {
	req.query = strings.TrimPrefix(fmt.Sprintf("%s&per_page=%d", req.query, pageSize), "&")
	for {
		var page Page
		req.into = &page
		next, err := send(ctx, req)
		if err != nil || !visit(page) || next == "" || next == req.query {
			return err
		}
		req.query = next
	}
}

// list reads every page of an array and converts the items.
func list[Wire, Item any](ctx context.Context, send sender, req request, convert func(Wire) Item) ([]Item, error) {
	var items []Item
	err := eachPage(ctx, send, req, func(page []Wire) bool {
		for _, item := range page {
			items = append(items, convert(item))
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	return items, nil
}

// one reads a single object and converts it.
func one[Wire, Item any](ctx context.Context, send sender, req request, convert func(Wire) Item) (Item, error) {
	var wire Wire
	req.into = &wire
	if _, err := send(ctx, req); err != nil {
		var none Item
		return none, err
	}
	return convert(wire), nil
}

func same[T any](item T) T { return item }
