//go:build linux

// Package azuretest is a strict fake of the data plane of Azure Container Apps Sandboxes, API version
// 2026-02-01-preview. It is written from published clients and reports, and shares no type with the backend.
//
// A machine is a folder, and each of its commands runs as root under bubblewrap with this machine's /usr and no
// network. The test must therefore run as root. A request that Azure is known to refuse fails the test.
package azuretest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

// The one group, what it holds, and the one token that it accepts.
const (
	Subscription  = "5ab5c1b7-0000-4000-8000-000000000001"
	ResourceGroup = "errand-rg"
	Group         = "errand-sandboxes"
	PublicDisk    = "ubuntu"
	PrivateDisk   = "d15c0000-0000-4000-8000-000000000002"
	CredentialID  = "c0ede000-0000-4000-8000-000000000003"
	Token         = "the-fake-azure-accepts-this-alone"

	groupPath = "/subscriptions/" + Subscription + "/resourceGroups/" + ResourceGroup + "/sandboxGroups/" + Group
)

// Credential gives Token for the audiences that Azure knows.
type Credential struct{}

// GetToken implements azcore.TokenCredential.
func (Credential) GetToken(_ context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	known := []string{"https://management.azuredevcompute.io/.default", "https://dynamicsessions.io/.default"}
	if len(options.Scopes) != 1 || !slices.Contains(known, options.Scopes[0]) {
		return azcore.AccessToken{}, fmt.Errorf("%q is not an audience", options.Scopes)
	}
	return azcore.AccessToken{Token: Token, ExpiresOn: time.Now().Add(time.Hour)}, nil
}

// Quirks are behaviours on which the reports are silent or differ.
type Quirks struct {
	// EndsInput closes a process's standard input when its WebSocket goes. Otherwise the process notices nothing.
	EndsInput bool
	// BareRestore ignores the egress policy and the lifecycle in a request to start from a snapshot.
	BareRestore bool
	// WrapsLists answers with {"value": […]}, as later versions do.
	WrapsLists bool
	// Policy, if set, changes each egress policy before it is kept.
	Policy func(*EgressPolicy)
}

// Server is one sandbox group.
type Server struct {
	URL string

	t      testing.TB
	dir    string
	quirks Quirks

	mu        sync.Mutex
	machines  []*machine
	snapshots []*snapshot
	faults    []Fault
	requests  []string
	streams   map[int]func()
}

// Start serves on loopback until the test ends.
func Start(t testing.TB, quirks Quirks) *Server {
	require.Zero(t, os.Getuid(), "the fake's machines need root, as Azure's have it")
	s := &Server{t: t, dir: t.TempDir(), quirks: quirks, streams: map[int]func(){}}
	mux := http.NewServeMux()
	for route, handle := range map[string]func(http.ResponseWriter, *http.Request) error{
		"PUT /sandboxes": s.create, "GET /sandboxes": s.listMachines, "GET /snapshots": s.listSnapshots, "DELETE /snapshots/{id}": s.deleteSnapshot,
		"GET /sandboxes/{id}": s.on(s.get), "DELETE /sandboxes/{id}": s.on(s.delete), "POST /sandboxes/{id}/resume": s.on(s.resume),
		"POST /sandboxes/{id}/stop": s.onRunning(s.stop), "POST /sandboxes/{id}/snapshot": s.onRunning(s.takeSnapshot),
		"POST /sandboxes/{id}/egresspolicy": s.onRunning(s.setEgress), "POST /sandboxes/{id}/lifecycle": s.on(s.setLifecycle),
		"POST /sandboxes/{id}/executeShellCommand": s.onRunning(s.execute), "GET /sandboxes/{id}/exec/stream": s.onRunning(s.stream),
		"PUT /sandboxes/{id}/files": s.onRunning(s.write),
	} {
		mux.Handle(strings.Replace(route, " ", " "+groupPath, 1), s.guard(route, handle))
	}
	mux.Handle("/", s.guard("", func(http.ResponseWriter, *http.Request) error { return problem{http.StatusNotFound, "NotFound"} }))
	server := httptest.NewServer(mux)
	s.URL = server.URL
	t.Cleanup(func() {
		s.DropStreams()
		for _, m := range look(s, func() []*machine { return slices.Clone(s.machines) }) {
			m.powerOff()
		}
		server.Close()
	})
	return s
}

func look[T any](s *Server, read func() T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return read()
}

// Fault answers the next request on a route, such as "PUT /sandboxes", with an error.
type Fault struct {
	Route  string
	Status int
	Title  string
	// Afterwards carries the request out first.
	Afterwards bool
}

// Fail adds a fault, which strikes once.
func (s *Server) Fail(fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, fault)
}

// Count returns how many requests a route has had.
func (s *Server) Count(route string) int {
	return look(s, func() int {
		return len(slices.DeleteFunc(slices.Clone(s.requests), func(other string) bool { return other != route }))
	})
}

// problem is an answer that a correct client can get. Any other error of a handler is the client's mistake.
type problem struct {
	status int
	title  string
}

func (p problem) Error() string { return p.title }

func (s *Server) guard(route string, handle func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("x-ms-request-id", uuid.NewString())
		var err error
		switch fault := s.strike(route); {
		case r.Header.Get("Authorization") != "Bearer "+Token:
			err = problem{http.StatusUnauthorized, "Unauthorized"}
		case r.URL.Query().Get("api-version") != "2026-02-01-preview":
			err = fmt.Errorf("the api-version is %q", r.URL.Query().Get("api-version"))
		case uuid.Validate(r.Header.Get("x-ms-client-request-id")) != nil:
			err = fmt.Errorf("x-ms-client-request-id is %q", r.Header.Get("x-ms-client-request-id"))
		case fault.Status != 0:
			if fault.Afterwards {
				_ = handle(httptest.NewRecorder(), r)
			}
			w.Header().Set("Retry-After", "1")
			err = problem{fault.Status, fault.Title}
		default:
			err = handle(w, r)
		}
		if err != nil {
			s.refuse(w, r, err)
		}
	})
}

func (s *Server) strike(route string) (fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, route)
	if i := slices.IndexFunc(s.faults, func(f Fault) bool { return f.Route == route }); i >= 0 {
		fault = s.faults[i]
		s.faults = slices.Delete(s.faults, i, i+1)
	}
	return fault
}

func (s *Server) refuse(w http.ResponseWriter, r *http.Request, err error) {
	p, known := err.(problem) //nolint:errorlint // never wrapped
	if !known {
		p = problem{http.StatusBadRequest, "BadRequest"}
		if r.Context().Err() == nil {
			s.t.Errorf("Azure would refuse %s %s: %v", r.Method, r.URL, err)
		}
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(p.status)
	fmt.Fprintf(w, `{"title": %q, "status": %d, "detail": %q, "errorCode": 7}`, p.title, p.status, "at "+r.URL.Path)
}

func decode(r *http.Request, into any) error {
	if kind := r.Header.Get("Content-Type"); kind != "application/json" {
		return fmt.Errorf("the body is %q", kind)
	}
	return decodeStrictly(r.Body, into)
}

func decodeStrictly(r io.Reader, into any) error {
	decoder := json.NewDecoder(r)
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func reply(w http.ResponseWriter, value any) error {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // the client may have gone
	return nil
}

// replyPage sends the page of the items that have the labels.
func replyPage[T any](s *Server, w http.ResponseWriter, r *http.Request, items []T, labelsOf func(T) map[string]string) error {
	number, _ := strconv.Atoi(r.URL.Query().Get("Page"))
	size, _ := strconv.Atoi(r.URL.Query().Get("PageSize"))
	if number < 1 || size < 1 || size > 100 {
		return fmt.Errorf("the page is %d of size %d", number, size)
	}
	for pair := range strings.FieldsFuncSeq(r.URL.Query().Get("labels"), func(c rune) bool { return c == ',' }) {
		key, value, _ := strings.Cut(pair, "=")
		items = slices.DeleteFunc(items, func(item T) bool { return labelsOf(item)[key] != value })
	}
	items = append([]T{}, items[min((number-1)*size, len(items)):min(number*size, len(items))]...)
	if s.quirks.WrapsLists {
		return reply(w, map[string][]T{"value": items})
	}
	return reply(w, items)
}

func checkLabels(labels map[string]string) error {
	for key, value := range labels {
		if len(value) > 63 {
			return fmt.Errorf("the label %s is over 63 characters", key)
		}
	}
	return nil
}
