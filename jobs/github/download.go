package github

import (
	"context"
	"io"
	"net/http"
	"net/url"
)

// download fetches a file with no credentials, from addresses that allowed accepts, and hands it to consume.
func (a *App) download(
	ctx context.Context, op, address string, allowed func(*url.URL) bool, consume func(io.Reader) error,
) error {
	client := &http.Client{
		Timeout: 2 * callTimeout,
		Transport: roundTripper(func(req *http.Request) (*http.Response, error) {
			if !allowed(req.URL) || req.URL.User != nil {
				return nil, &Error{Kind: ErrRejected, Message: "Errand does not download from " + req.URL.Host}
			}
			return http.DefaultTransport.RoundTrip(req)
		}),
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return &Error{Kind: ErrRejected, Op: op, Message: "the address is not a URL"}
	}
	req.Header.Set("User-Agent", a.userAgent())
	incoming, err := client.Do(req)
	if err != nil {
		return callError(ctx, op, err)
	}
	defer incoming.Body.Close()
	if incoming.StatusCode != http.StatusOK {
		return callError(ctx, op, replyError(incoming))
	}
	if err := consume(incoming.Body); err != nil {
		return callError(ctx, op, err)
	}
	return nil
}
