// Package githubtest is a stand-in for GitHub: a stateful server on loopback, with one App, real git over HTTP and
// signed webhooks. It follows GitHub's published description, which package conform checks it against.
//
// The program under test talks to it over HTTP. A test or a demo plays the people through Go:
//
//	gh, err := githubtest.Start(githubtest.Config{Permissions: permissions, Events: events})
//	maintainer := gh.CreateUser("maintainer", githubtest.RoleWrite)
//	repo, err := gh.CreateRepo("acme/widgets", githubtest.RepoOptions{Folder: "sample"})
//	issue := repo.OpenIssue(maintainer, "Sum is off by one", "", "errand")
//	err = gh.Wait(ctx, func() bool { return len(issue.Comments()) > 0 })
//
// People may do anything, whatever their role; only the App is held to permissions and rules. Every method is safe
// for concurrent use, and what it returns is a handle or a copy.
//
// Where GitHub is lenient or its behaviour is unconfirmed, the stand-in is strict. Text limits count bytes. A token
// needs a route's permission even on a public repository. It has only the routes, parameters and fields that
// Errand uses. Any other, and whatever GitHub would silently ignore, is listed by Problems, which a test should assert
// to be empty.
package githubtest

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"
)

// Config describes the App and the edition of GitHub.
type Config struct {
	// Permissions and Events are the App's, as in its manifest. Reading metadata is always granted.
	Permissions map[string]string
	Events      []string

	Enterprise    bool             // serve Enterprise Server's layout: one host, /api/v3 and /api/graphql
	WebhookURL    string           // "" turns webhooks off; see SetWebhookURL
	TokenLifetime time.Duration    // default one hour
	Now           func() time.Time // default time.Now

	// Pages, if set, serves the web pages that the stand-in has not got, such as an issue's. It may call the Server.
	Pages http.Handler
}

// Server is a running stand-in.
type Server struct {
	config  Config
	key     *rsa.PrivateKey
	secret  string
	dir     string
	started time.Time

	apiURL, webURL, storageURL string

	listeners []*http.Server
	closing   context.Context
	stop      context.CancelFunc
	running   sync.WaitGroup

	// mu guards everything below, and the state of every repository, issue and pull request.
	// Exported methods take it; unexported ones expect it to be held unless they say otherwise.
	mu            sync.Mutex
	changed       chan struct{} // closed and replaced on every change
	lastID        int64
	app, actions  *app
	users         map[string]*User // by login in lower case
	repos         []*Repo
	installations []*Installation
	tokens        []*token
	signed        map[string]bool   // commits that count as verified
	stored        map[string]stored // what the storage host serves, by path
	registrations []*Registration
	hooks         hooks
	oauth         oauth
	faults        []*Fault
	requests      []Request
	problems      []string
	inspector     Inspector
}

// appKey is made once in a process, because making it takes longer than most tests.
var appKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// Start serves an empty GitHub on loopback until Close.
func Start(config Config) (*Server, error) {
	config.TokenLifetime = cmp.Or(config.TokenLifetime, time.Hour)
	if config.Now == nil {
		config.Now = time.Now
	}
	for _, event := range config.Events {
		if Webhooks()[event] == nil {
			return nil, fmt.Errorf("subscribe to %q: the stand-in does not fire that event", event)
		}
	}
	key, err := appKey()
	if err != nil {
		return nil, fmt.Errorf("make the App's key: %w", err)
	}
	dir, err := os.MkdirTemp("", "githubtest-")
	if err != nil {
		return nil, fmt.Errorf("make a folder for repositories: %w", err)
	}
	s := &Server{
		config: config, key: key, secret: rand.Text(), dir: dir, started: config.Now(),
		changed: make(chan struct{}), lastID: 3_000_000_000, // real ids have outgrown 31 bits
		users: map[string]*User{}, signed: map[string]bool{}, stored: map[string]stored{},
		hooks: hooks{url: config.WebhookURL},
	}
	s.closing, s.stop = context.WithCancel(context.Background())
	s.app = s.newApp(1234, "errand", withMetadata(config.Permissions), config.Events)
	s.actions = s.newApp(15368, "github-actions", withMetadata(nil), nil)
	if err := s.listenAll(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.running.Go(s.deliverWebhooks)
	return s, nil
}

func withMetadata(permissions map[string]string) map[string]string {
	all := map[string]string{"metadata": "read"}
	maps.Copy(all, permissions)
	return all
}

func (s *Server) listenAll() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.storageURL, err = s.listen(storageHost); err != nil {
		return err
	}
	if s.webURL, err = s.listen(webHost); err != nil {
		return err
	}
	if s.config.Enterprise {
		s.apiURL = s.webURL + enterpriseREST
		return nil
	}
	s.apiURL, err = s.listen(apiHost)
	return err
}

func (s *Server) listen(host host) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", fmt.Errorf("listen on loopback: %w", err)
	}
	server := &http.Server{
		Handler:           http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.serve(host, w, r) }),
		ReadHeaderTimeout: time.Minute,
	}
	s.listeners = append(s.listeners, server)
	s.running.Go(func() { _ = server.Serve(listener) }) // ends with ErrServerClosed
	return "http://" + listener.Addr().String(), nil
}

// Close stops the server, drops blocked requests and removes the repositories.
func (s *Server) Close() error {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	var errs []error
	for _, server := range s.listeners {
		errs = append(errs, server.Close())
	}
	s.running.Wait()
	return errors.Join(append(errs, os.RemoveAll(s.dir))...)
}

// APIURL is the root of the REST API, without a final slash.
func (s *Server) APIURL() string { return s.apiURL }

// WebURL is the root of git and of attachments, without a final slash.
func (s *Server) WebURL() string { return s.webURL }

// StorageURL is the root of the separate host that serves job logs and images.
func (s *Server) StorageURL() string { return s.storageURL }

// GraphQLURL is the address of the GraphQL API.
func (s *Server) GraphQLURL() string {
	if s.config.Enterprise {
		return s.webURL + enterpriseGraphQL
	}
	return s.apiURL + "/graphql"
}

// AppID is the App's id.
func (s *Server) AppID() int64 { return s.app.id }

// Bot is the user that the App acts as.
func (s *Server) Bot() *User { return s.app.bot }

// PrivateKey is the App's key as GitHub hands it out: PKCS#1 in PEM.
func (s *Server) PrivateKey() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(s.key)})
}

// WebhookSecret is the secret that webhooks are signed with.
func (s *Server) WebhookSecret() string { return s.secret }

// Wait returns once done is true. It asks at once and after every change, request and delivery.
// Done may call any method that only looks.
func (s *Server) Wait(ctx context.Context, done func() bool) error {
	for {
		changed := look(s, func() chan struct{} { return s.changed })
		if done() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("wait on the GitHub stand-in: %w", context.Cause(ctx))
		case <-s.closing.Done():
			return errors.New("wait on the GitHub stand-in: it was closed")
		}
	}
}

// Problems lists unknown routes, parameters and fields, the Inspector's findings, and the stand-in's own failures.
// Refusals that GitHub would give as well are not problems.
func (s *Server) Problems() []string {
	return look(s, func() []string { return slices.Clone(s.problems) })
}

func (s *Server) problem(format string, args ...any) {
	s.problems = append(s.problems, fmt.Sprintf(format, args...))
}

// change takes the lock. The function that it returns wakes the waiters and lets go: defer s.change()().
func (s *Server) change() (done func()) {
	s.mu.Lock()
	return func() {
		close(s.changed)
		s.changed = make(chan struct{})
		s.mu.Unlock()
	}
}

// look takes the lock to read, and wakes nobody.
func look[T any](s *Server, read func() T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return read()
}

func (s *Server) now() time.Time { return s.config.Now() }

func (s *Server) newID() int64 {
	s.lastID++
	return s.lastID
}
