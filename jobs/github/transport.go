package github

import (
	"net/http"
	"net/url"
	"strings"
)

const maxRedirects = 5

// stopAtRedirect marks the context of a request whose redirect the caller follows itself.
type stopAtRedirect struct{}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// guard sits above the layer that adds credentials. It follows redirects itself, because net/http would turn a POST
// into a GET and that layer would hand the token to any host. It turns every failure into an *Error.
func guard(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(first *http.Request) (*http.Response, error) {
		req := first.Clone(first.Context())
		for hops := 0; ; hops++ {
			reply, err := next.RoundTrip(req)
			if err != nil || reply.StatusCode < http.StatusMultipleChoices || reply.StatusCode == http.StatusNotModified {
				return reply, err
			}
			failure := replyError(reply)
			failure.followed = hops > 0
			_ = reply.Body.Close()
			target, err := reply.Location()
			if err != nil || reply.StatusCode >= http.StatusBadRequest {
				return nil, failure
			}
			if hops == maxRedirects || !sameOrigin(target, first.URL) || first.Context().Value(stopAtRedirect{}) != nil {
				failure.location = target.String()
				failure.Message = "a redirect to " + target.Host + " was not followed"
				return nil, failure
			}
			req = first.Clone(first.Context())
			req.URL = target
			if first.GetBody != nil {
				if req.Body, err = first.GetBody(); err != nil {
					return nil, err
				}
			}
		}
	})
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }
