package githubtest

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// host tells GitHub's listeners apart.
type host int

const (
	apiHost host = iota
	webHost
	storageHost
)

const (
	enterpriseREST    = "/api/v3"
	enterpriseGraphQL = "/api/graphql"
	maxRequestBytes   = 2 << 30 // GitHub's limit on a push
)

// Request is a request that the stand-in has answered.
type Request struct {
	Method string
	Path   string // without Enterprise Server's prefix
	Query  url.Values
	Header http.Header
	Body   []byte // left out for git
	Route  string // as in Routes; "" if the request is not for a REST route
	Status int
}

// Exchange is a request for a REST route, with its reply.
type Exchange struct {
	Request
	Params      map[string]string // the values of the route's {names}
	ReplyHeader http.Header
	ReplyBody   []byte
}

// An Inspector judges the stand-in's traffic before it is sent. Its errors become Problems.
// It must not call the Server.
type Inspector interface {
	InspectExchange(Exchange) error
	InspectWebhook(event, action string, payload []byte) error
}

// SetInspector shows all later REST traffic and webhooks to inspector.
func (s *Server) SetInspector(inspector Inspector) {
	defer s.change()()
	s.inspector = inspector
}

// Requests lists the requests answered so far, git's included, oldest first.
func (s *Server) Requests() []Request {
	return look(s, func() []Request { return slices.Clone(s.requests) })
}

// reply holds an answer back, so that it can be inspected, delayed or lost.
type reply struct {
	status  int
	header  http.Header
	content bytes.Buffer
}

func (r *reply) Header() http.Header            { return r.header }
func (r *reply) WriteHeader(status int)         { r.status = status }
func (r *reply) Write(data []byte) (int, error) { return r.content.Write(data) }

// serve takes a request through faults, its handler and the log. It is called without the lock.
func (s *Server) serve(host host, w http.ResponseWriter, r *http.Request) {
	if !look(s, s.admit) {
		panic(http.ErrAbortHandler)
	}
	defer s.running.Done()
	c, err := s.newCall(host, w, r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}

	fault := s.trip(c)
	if fault != nil && !fault.afterwards {
		fault.strike(c)
	}
	if c.status == 0 {
		c.dispatch()
	}
	c.record()
	if fault != nil && fault.afterwards {
		fault.strike(c)
	}

	maps.Copy(w.Header(), c.header)
	w.WriteHeader(c.status)
	_, _ = w.Write(c.content.Bytes()) // the client may have gone
}

// admit makes Close wait for one more request, unless it has begun.
func (s *Server) admit() bool {
	if s.closing.Err() != nil {
		return false
	}
	s.running.Add(1)
	return true
}

func (s *Server) newCall(host host, w http.ResponseWriter, r *http.Request) (*call, error) {
	c := &call{
		Server: s, reply: reply{header: http.Header{}}, client: w, request: r, host: host, path: r.URL.EscapedPath(),
	}
	if host == webHost && s.config.Enterprise {
		if c.path == enterpriseGraphQL {
			c.host = apiHost
			c.path = "/graphql"
			c.isGraphQL = true
		} else if path, ok := strings.CutPrefix(c.path, enterpriseREST+"/"); ok {
			c.host = apiHost
			c.path = "/" + path
		}
	} else {
		c.isGraphQL = host == apiHost && c.path == "/graphql"
	}
	if c.host == apiHost {
		c.findRoute()
	}

	var body io.Reader = r.Body
	var err error
	if r.Header.Get("Content-Encoding") == "gzip" {
		if body, err = gzip.NewReader(body); err != nil {
			return nil, fmt.Errorf("unpack the request: %w", err)
		}
	}
	if c.body, err = io.ReadAll(http.MaxBytesReader(w, io.NopCloser(body), maxRequestBytes)); err != nil {
		return nil, fmt.Errorf("read the request: %w", err)
	}
	return c, nil
}

// dispatch runs the request's handler. It is called without the lock.
func (c *call) dispatch() {
	if match := gitPath.FindStringSubmatch(c.path); match != nil && c.host == webHost {
		c.serveGit(match[1], match[2])
	} else if c.host == webHost && lfsBatchPath.MatchString(c.path) {
		c.locked(c.serveLFSBatch)
	} else if c.host == webHost && strings.HasPrefix(c.path, oauthPrefix) {
		c.locked(c.serveOAuth)
	} else if c.host == webHost && newAppPath.MatchString(c.path) {
		c.locked(c.serveNewApp)
	} else if c.host == webHost && c.config.Pages != nil && !strings.HasPrefix(c.path, attachmentsPath) {
		c.config.Pages.ServeHTTP(&c.reply, c.request)
	} else {
		c.locked(map[host]func() error{
			apiHost: c.serveAPI, webHost: c.serveAttachment, storageHost: c.serveStorage,
		}[c.host])
	}
	c.status = cmp.Or(c.status, http.StatusOK)
}

// locked takes the lock, runs a handler, and turns its error into the reply.
func (c *call) locked(handle func() error) {
	defer c.change()()
	if err := handle(); err != nil {
		c.sendError(err)
	}
}

// record takes the lock and logs the request.
func (c *call) record() {
	defer c.change()()
	request := Request{
		Method: c.request.Method, Path: c.path, Query: c.request.URL.Query(), Header: c.request.Header.Clone(),
		Status: c.status,
	}
	if c.host == apiHost {
		request.Body = c.body
	}
	if c.route != nil {
		request.Route = c.route.name
	}
	c.requests = append(c.requests, request)
	if c.inspector == nil || c.route == nil {
		return
	}
	exchange := Exchange{Request: request, Params: c.params, ReplyHeader: c.header, ReplyBody: c.content.Bytes()}
	if err := c.inspector.InspectExchange(exchange); err != nil {
		c.complain("%v", err)
	}
}
