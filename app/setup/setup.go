// Package setup registers the App through GitHub's manifest flow, and writes the operator's files.
//
// A browser posts the manifest to GitHub, which sends it back with a code that is good for the App's credentials,
// once. The code arrives at the pages that a [Session] serves, or is pasted into the terminal.
//
// All that can fail is tried before the App exists. Afterwards nothing is lost: the credentials are held until they
// are written, and a file that is replaced is copied first.
package setup

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs/github"
	pages "github.com/errand-bot/errand/templates/setup"
)

const (
	callbackPath = "/callback"
	requestTime  = 10 * time.Second
)

var errUnknownState = errors.New("this address does not come from this run of set-up; " +
	"use the one that GitHub led to after you created the App")

// Options say where a set-up goes.
type Options struct {
	// File is the operator's file. The key and the secrets go beside it.
	File string
	// Replace allows files that exist to be replaced. A copy of each is kept.
	Replace bool
	// Port is that of the pages, on loopback. With 0, any free one is taken.
	Port int
	// Answers fill the form in.
	Answers Answers
	// Report is told of a failure that a browser met after the App was created.
	Report func(error)
}

// Result says what was set up. It holds no secret.
type Result struct {
	Name, InstallURL string
	Config           *config.Config
	// Copies hold what the replaced files held.
	Copies []string
	// Errand is the command, with the flag that names the new file.
	Errand string
	// KeyIsSet reports whether the model's key is in this process's environment.
	KeyIsSet bool
}

// Session is one run of set-up.
type Session struct {
	options Options
	web     *http.Server
	port    int
	done    chan struct{}

	mu     sync.Mutex
	token  string // opens the pages once, and is then empty
	cookie string // of the browser that used the token
	// attempts are kept because a person may go back, change an answer, and still confirm the older page.
	attempts []*attempt
	result   *Result
}

// attempt is one manifest on its way through GitHub.
type attempt struct {
	state   string
	answers Answers
	cfg     *config.Config
	app     *github.Credentials // held from their arrival, so that a failed write can be tried again
	copies  []string
}

// Start checks the answers so far and the folder, and serves the pages until Close.
func Start(options Options) (*Session, error) {
	options.Answers.Name = cmp.Or(options.Answers.Name, SuggestName())
	if err := CheckFolder(options.File, options.Replace); err != nil {
		return nil, err
	}
	if _, err := options.Answers.check(options.File); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", options.Port))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another port with --port", err)
	}
	s := &Session{options: options, port: listener.Addr().(*net.TCPAddr).Port, done: make(chan struct{}), token: rand.Text()}
	s.web = &http.Server{Handler: s.routes(), ReadTimeout: requestTime}
	go func() { _ = s.web.Serve(listener) }() // ends with Close
	return s, nil
}

// Port is that of the pages.
func (s *Session) Port() int { return s.port }

func (s *Session) origin() string { return fmt.Sprint("http://127.0.0.1:", s.port) }

// URL opens the pages, once.
func (s *Session) URL() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.origin() + "/?token=" + s.token
}

// PortableURL is for a browser that cannot reach the pages: a data: address that holds the whole form for GitHub,
// made from the options' answers.
func (s *Session) PortableURL() (string, error) {
	form, err := s.begin(s.options.Answers)
	if err != nil {
		return "", err
	}
	page, err := pages.Portable(form)
	return "data:text/html;base64," + base64.StdEncoding.EncodeToString(page), err
}

// Paste takes the address that GitHub sent a browser to, and finishes the set-up.
func (s *Session) Paste(ctx context.Context, address string) error {
	_, query, _ := strings.Cut(strings.Trim(address, " \t\"'<>"), "?")
	query, _, _ = strings.Cut(query, "#")
	values, err := url.ParseQuery(query)
	if err != nil || values.Get("code") == "" {
		return fmt.Errorf("that address has no code; paste the whole one, which starts with %s%s?", s.origin(), callbackPath)
	}
	_, err = s.finish(ctx, values)
	return err
}

// Done is closed once everything is stored.
func (s *Session) Done() <-chan struct{} { return s.done }

// Close stops the pages, once those under way are sent. It returns nil if the set-up is unfinished.
func (s *Session) Close() *Result {
	ctx, cancel := context.WithTimeout(context.Background(), requestTime)
	defer cancel()
	if s.web.Shutdown(ctx) != nil {
		_ = s.web.Close()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.result
}

func (s *Session) begin(answers Answers) (handOver, error) {
	cfg, err := answers.check(s.options.File)
	if err != nil {
		return handOver{}, err
	}
	a := &attempt{state: rand.Text(), answers: answers, cfg: cfg}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attempts = append(s.attempts, a)
	return newHandOver(answers, cfg, s.origin()+callbackPath, a.state)
}

// finish may be repeated, after a failure or a success.
func (s *Session) finish(ctx context.Context, callback url.Values) (*Result, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.attempts, func(a *attempt) bool { return matches(callback.Get("state"), a.state) })
	if i < 0 {
		return nil, errUnknownState
	} else if s.result != nil {
		return s.result, nil
	}
	a := s.attempts[i]
	if a.app == nil {
		// The code is spent once GitHub has it, so neither a closed tab nor Ctrl-C may cut the call short.
		app, err := github.ConvertManifest(context.WithoutCancel(ctx), a.cfg.GitHub.APIURL, callback.Get("code"))
		if errors.Is(err, github.ErrNotFound) {
			return nil, fmt.Errorf("GitHub at %s does not know this code, which works once and for an hour. "+
				"Delete the App in GitHub's developer settings, and create it again", a.cfg.GitHub.APIURL)
		} else if err != nil {
			return nil, fmt.Errorf("%w. Reload the page, or paste its address, to try again", err)
		}
		a.app = &app
	}
	copies, err := store(a.answers, a.cfg, *a.app)
	a.copies = append(a.copies, copies...)
	if err != nil {
		return nil, fmt.Errorf("%w\nLeave set-up running, as it holds the only copy of what it could not write. "+
			"Put the fault right, then reload the page or paste its address", err)
	}
	s.result = &Result{
		Name: a.app.Name, InstallURL: a.app.InstallURL(), Config: a.cfg, Copies: a.copies,
		Errand: "errand --config " + shellWord(a.cfg.File), KeyIsSet: os.Getenv(a.cfg.Model.APIKeyEnv) != "",
	}
	close(s.done)
	return s.result, nil
}

func matches(given, secret string) bool {
	return secret != "" && subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}
