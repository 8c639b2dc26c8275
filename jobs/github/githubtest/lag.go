package githubtest

import (
	"net/http"
	"time"
)

// LagTokens has each new token refused with a status, 401, 403 or 404, the first times that it is used on a path,
// as it is by a server of GitHub's that has not heard of it yet. The path is as in a Match.
func (s *Server) LagTokens(path string, status, times int) *Fault {
	older := look(s, func() int { return len(s.tokens) })
	used := map[*token]int{}
	refusal := map[int]*refusal{
		http.StatusUnauthorized: errBadCredentials, http.StatusForbidden: errNotAccessible, http.StatusNotFound: errNotFound,
	}[status]
	return s.addFault(Match{Path: path, Times: Always}, &Fault{choose: func(c *call) *Fault {
		value := c.credential()
		if _, password, ok := c.request.BasicAuth(); ok {
			value = password
		}
		t := find(s.tokens[older:], func(t *token) bool { return t.Value == value })
		if t == nil || used[t] == times {
			return nil
		}
		used[t]++
		return &Fault{strike: func(c *call) { c.sendError(refusal) }}
	}})
}

// LagPushes has the next requests for a check run or a pull request, that many of each, refused as if the API had not
// seen the push of their commit.
func (s *Server) LagPushes(times int) {
	for path, refusal := range map[string]*refusal{
		"*/check-runs": unprocessable("No commit found for SHA"), "*/pulls": invalid("PullRequest", "head", ""),
	} {
		s.addFault(Match{Method: http.MethodPost, Path: path, Times: times}, &Fault{strike: func(c *call) { c.sendError(refusal) }})
	}
}

// LagHead makes the next reads of the pull request show the head that it has now, whatever is pushed meanwhile.
func (p *Pull) LagHead(reads int) {
	defer p.server.change()()
	p.laggingHead = p.headSHA
	p.laggingReads = reads
}

// contentPerMinute is GitHub's limit on requests that create content.
const contentPerMinute = 80

// LimitContent holds the App to GitHub's limit on creating content. Other tests work faster than a real server does.
func (s *Server) LimitContent() *Fault {
	var made []time.Time
	return s.addFault(Match{Method: http.MethodPost, Path: "/repos/*", Times: Always}, &Fault{choose: func(*call) *Fault {
		made = where(made, func(at time.Time) bool { return s.now().Sub(at) < time.Minute })
		if len(made) == contentPerMinute {
			return &Fault{strike: secondaryLimit(http.StatusForbidden, time.Minute)}
		}
		made = append(made, s.now())
		return nil
	}})
}
