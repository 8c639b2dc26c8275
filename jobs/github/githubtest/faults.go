package githubtest

import (
	"bytes"
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Always is a Match.Times that never runs out.
const Always = -1

// Match picks the requests that a fault strikes. An empty field matches anything.
type Match struct {
	Method string
	Path   string // without Enterprise Server's prefix; * stands for any text, slashes included
	Body   string // text that the request's body contains, such as the ref of a push
	Skip   int    // how many matching requests to let through first
	Times  int    // how many to strike after that; default 1
}

// GitPush matches the request of a git push that carries its refs and objects.
func GitPush() Match {
	return Match{Method: http.MethodPost, Path: "*/git-receive-pack", Body: "refs/"}
}

// Fault is a fault that has been switched on. Where several match a request, the oldest strikes.
type Fault struct {
	server     *Server
	match      Match
	path       *regexp.Regexp
	afterwards bool        // whether the request is carried out first
	strike     func(*call) // called without the lock
	until      time.Time   // if set, it ends then and not after a count
	// choose, if set, picks the fault that strikes in this one's place, or nil.
	choose func(*call) *Fault

	seen, hits int
	cleared    bool
}

// Hits counts the requests that the fault has struck.
func (f *Fault) Hits() int { return look(f.server, func() int { return f.hits }) }

// Clear switches the fault off.
func (f *Fault) Clear() {
	defer f.server.change()()
	f.cleared = true
}

// Fail answers matching requests with an error status, such as 502, and does not carry them out.
func (s *Server) Fail(match Match, status int) *Fault {
	return s.addFault(match, &Fault{strike: failWith(status)})
}

// FailAfterWrite carries matching requests out and then answers with an error status, as GitHub's timeout does.
func (s *Server) FailAfterWrite(match Match, status int) *Fault {
	return s.addFault(match, &Fault{afterwards: true, strike: failWith(status)})
}

func failWith(status int) func(*call) {
	return func(c *call) {
		clear(c.header)
		c.sendError(refuse(status, "%s", http.StatusText(status)))
	}
}

// LoseReply carries matching requests out and then breaks the connection.
func (s *Server) LoseReply(match Match) *Fault {
	return s.addFault(match, &Fault{afterwards: true, strike: (*call).hangUp})
}

// hangUp ends the request after a status line. Given less, git and other clients would take the connection for a
// stale one and quietly send the request again.
func (c *call) hangUp() {
	if conn, _, err := http.NewResponseController(c.client).Hijack(); err == nil {
		_, _ = conn.Write([]byte("HTTP/1.1 502 Bad Gateway\r\n"))
		_ = conn.Close()
	}
	panic(http.ErrAbortHandler)
}

// RateLimit answers matching requests as GitHub does when the hourly quota is spent, and names reset as its end.
// Unless match.Times is set, that goes on until reset.
func (s *Server) RateLimit(match Match, reset time.Time) *Fault {
	fault := &Fault{strike: primaryLimit(reset)}
	if match.Times == 0 {
		match.Times = Always
		fault.until = reset.Truncate(time.Second)
	}
	return s.addFault(match, fault)
}

func primaryLimit(reset time.Time) func(*call) {
	return func(c *call) {
		c.setQuota(hourlyLimit, reset)
		c.sendError(refuse(http.StatusForbidden, "API rate limit exceeded for installation."))
	}
}

// SecondaryRateLimit answers matching requests with GitHub's secondary limit. Its status is 403 or 429.
// With a retryAfter of 0 the reply names no time, which GitHub also does.
func (s *Server) SecondaryRateLimit(match Match, status int, retryAfter time.Duration) *Fault {
	return s.addFault(match, &Fault{strike: secondaryLimit(status, retryAfter)})
}

func secondaryLimit(status int, retryAfter time.Duration) func(*call) {
	return func(c *call) {
		if retryAfter > 0 {
			c.header.Set("Retry-After", strconv.Itoa(int((retryAfter+time.Second-1)/time.Second)))
		}
		limited := refuse(status,
			"You have exceeded a secondary rate limit. Please wait a few minutes before you try again.")
		limited.docsURL += "/overview/rate-limits-for-the-rest-api#about-secondary-rate-limits"
		c.sendError(limited)
	}
}

// Gate is a fault that holds requests until the test lets go.
type Gate struct {
	*Fault
	reached, opened chan struct{}
	reach, open     sync.Once
	dropped         bool
}

// Block holds matching requests before they are carried out.
func (s *Server) Block(match Match) *Gate { return s.addGate(match, false) }

// BlockReply carries matching requests out and holds their replies.
func (s *Server) BlockReply(match Match) *Gate { return s.addGate(match, true) }

// Reached is closed once the gate holds a request.
func (g *Gate) Reached() <-chan struct{} { return g.reached }

// Release lets held requests go on, even if their client has gone, and switches the gate off.
func (g *Gate) Release() { g.end(false) }

// Drop breaks the connections of held requests, and switches the gate off.
func (g *Gate) Drop() { g.end(true) }

func (g *Gate) end(drop bool) {
	g.Clear()
	g.open.Do(func() {
		g.dropped = drop
		close(g.opened)
	})
}

// addGate takes the lock.
func (s *Server) addGate(match Match, afterwards bool) *Gate {
	g := &Gate{reached: make(chan struct{}), opened: make(chan struct{})}
	g.Fault = s.addFault(match, &Fault{afterwards: afterwards, strike: func(c *call) {
		g.reach.Do(func() { close(g.reached) })
		select {
		case <-g.opened:
			if !g.dropped {
				return
			}
		case <-s.closing.Done():
		}
		c.hangUp()
	}})
	return g
}

// addFault takes the lock.
func (s *Server) addFault(match Match, f *Fault) *Fault {
	defer s.change()()
	match.Times = cmp.Or(match.Times, 1)
	f.server = s
	f.match = match
	f.path = regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(cmp.Or(match.Path, "*")), `\*`, ".*") + "$")
	s.faults = append(s.faults, f)
	return f
}

// trip takes the lock and returns the fault that strikes a request, or nil.
func (s *Server) trip(c *call) *Fault {
	defer s.change()()
	for _, f := range s.faults {
		over := f.cleared || f.hits == f.match.Times || !f.until.IsZero() && !s.now().Before(f.until)
		matches := (f.match.Method == "" || f.match.Method == c.request.Method) && f.path.MatchString(c.path) &&
			bytes.Contains(c.body, []byte(f.match.Body))
		if over || !matches {
			continue
		}
		f.seen++
		if f.seen <= f.match.Skip {
			continue
		}
		striking := f
		if f.choose != nil {
			striking = f.choose(c)
		}
		if striking != nil {
			f.hits++
			return striking
		}
	}
	return nil
}
