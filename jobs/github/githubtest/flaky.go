package githubtest

import (
	"maps"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

// Mishap is one way in which a flaky GitHub fails a request.
type Mishap string

// The mishaps. With the last three, the request is carried out all the same.
const (
	ServerError    Mishap = "5xx"
	PrimaryLimit   Mishap = "primary rate limit"
	SecondaryLimit Mishap = "secondary rate limit"
	LateError      Mishap = "5xx afterwards"
	LostReply      Mishap = "lost reply"
	CutReply       Mishap = "cut reply"
)

// Strike is a mishap and the protocol that it struck: "REST", "GraphQL" or "git".
type Strike struct {
	Protocol string
	Mishap   Mishap
}

// Flakiness is a GitHub that fails at random.
type Flakiness struct {
	*Fault
	strikes map[Strike]int
}

// Flake fails one request in oneIn, of every kind, until it is cleared. The seed decides which, by their order of
// arrival, and how. Its rate limits last a second.
func (s *Server) Flake(seed uint64, oneIn int) *Flakiness {
	dice := rand.New(rand.NewPCG(seed, 0))
	mishaps := []Mishap{ServerError, PrimaryLimit, SecondaryLimit, LateError, LostReply, CutReply}
	f := &Flakiness{strikes: map[Strike]int{}}
	f.Fault = s.addFault(Match{Times: Always}, &Fault{choose: func(c *call) *Fault {
		if dice.IntN(oneIn) != 0 {
			return nil
		}
		strike := Strike{c.protocol(), mishaps[dice.IntN(len(mishaps))]}
		f.strikes[strike]++
		return strike.fault(dice, s.now())
	}})
	return f
}

// Strikes counts what has gone wrong so far.
func (f *Flakiness) Strikes() map[Strike]int {
	return look(f.server, func() map[Strike]int { return maps.Clone(f.strikes) })
}

func (c *call) protocol() string {
	switch {
	case c.isGraphQL:
		return "GraphQL"
	case c.host == webHost && gitPath.MatchString(c.path):
		return "git"
	}
	return "REST"
}

func (s Strike) fault(dice *rand.Rand, now time.Time) *Fault {
	outages := []int{http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}
	limits := []int{http.StatusTooManyRequests, http.StatusForbidden}
	switch {
	case s.Mishap == ServerError, s.Mishap == LateError:
		return &Fault{afterwards: s.Mishap == LateError, strike: failWith(outages[dice.IntN(len(outages))])}
	case s.Mishap == LostReply:
		return &Fault{afterwards: true, strike: (*call).hangUp}
	case s.Mishap == CutReply:
		share := dice.Float64()
		return &Fault{afterwards: true, strike: func(c *call) { c.cutOff(share) }}
	case s.Protocol == "git": // it has no quota, and its 403 is a refusal
		return &Fault{strike: secondaryLimit(http.StatusTooManyRequests, time.Second)}
	case s.Mishap == PrimaryLimit:
		return &Fault{strike: primaryLimit(now.Add(time.Second))}
	}
	return &Fault{strike: secondaryLimit(limits[dice.IntN(len(limits))], time.Second)}
}

// cutOff breaks the connection after a share of the reply's body.
func (c *call) cutOff(share float64) {
	body := c.content.Bytes()
	if len(body) == 0 {
		c.hangUp()
	}
	maps.Copy(c.client.Header(), c.header)
	c.client.Header().Set("Content-Length", strconv.Itoa(len(body)))
	c.client.WriteHeader(c.status)
	_, _ = c.client.Write(body[:int(share*float64(len(body)))])
	_ = http.NewResponseController(c.client).Flush()
	panic(http.ErrAbortHandler)
}
