package github

import (
	"net/http"
	"time"
)

// observe tells OnReply of each request as it went over the wire, so a redirect counts as two.
func (c Config) observe(next http.RoundTripper) http.RoundTripper {
	if c.OnReply == nil {
		return next
	}
	return roundTripper(func(req *http.Request) (*http.Response, error) {
		began, status := time.Now(), 0
		reply, err := next.RoundTrip(req)
		if err == nil {
			status = reply.StatusCode
		}
		c.OnReply(req.Method, status, time.Since(began))
		return reply, err
	})
}
