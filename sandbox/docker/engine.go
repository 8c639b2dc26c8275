package docker

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/errand-bot/errand/sandbox"
)

// requestTimeout bounds every call but an attach. Removing a large volume is the slowest.
const requestTimeout = 5 * time.Minute

// engine is a client for the dozen calls of the Engine API that the backend makes. Docker's own would add 7 MB.
type engine struct {
	host   string // as the operator wrote it
	base   string
	client *http.Client
}

func newEngine(host, certDir string) (*engine, error) {
	address, err := url.Parse(host)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{IdleConnTimeout: time.Minute}
	e := &engine{host: host, base: "http://" + address.Host, client: &http.Client{Transport: transport}}
	switch {
	case address.Scheme == "unix":
		e.base = "http://docker"
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", address.Path)
		}
	case address.Scheme != "tcp":
		return nil, fmt.Errorf("the engine's address is %s; set sandbox.docker.host to a unix:// or tcp:// one", host)
	case certDir != "":
		e.base = "https://" + address.Host
		transport.TLSClientConfig, err = clientTLS(certDir)
	}
	return e, err
}

func clientTLS(dir string) (*tls.Config, error) {
	pair, pairErr := tls.LoadX509KeyPair(filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem"))
	authority, err := os.ReadFile(filepath.Join(dir, "ca.pem"))
	if err := errors.Join(pairErr, err); err != nil {
		return nil, fmt.Errorf("%w; put ca.pem, cert.pem and key.pem in sandbox.docker.cert_dir", err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	config.RootCAs.AppendCertsFromPEM(authority)
	return config, nil
}

// negotiate adopts the engine's own version of the API. The fields in use are the same in all since 1.41.
func (e *engine) negotiate(ctx context.Context) error {
	var version struct{ APIVersion string }
	if err := e.call(ctx, http.MethodGet, "/version", nil, &version); err != nil {
		return err
	}
	e.base += "/v" + version.APIVersion
	return nil
}

// refusal is an answer of the engine's that is not a success.
type refusal struct {
	status  int
	Message string
}

func (r *refusal) Error() string {
	return fmt.Sprintf("the Docker engine answered %d: %s", r.status, r.Message)
}

func isStatus(err error, status int) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && refused.status == status
}

// call sends in, a tar archive if it is a reader and otherwise JSON, and decodes the answer into out. Either may be nil.
func (e *engine) call(ctx context.Context, method, path string, in, out any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	header := http.Header{"Content-Type": {"application/x-tar"}}
	body, isArchive := in.(io.Reader)
	if !isArchive && in != nil {
		content, err := json.Marshal(in)
		if err != nil {
			return err
		}
		body, header = bytes.NewReader(content), http.Header{"Content-Type": {"application/json"}}
	}
	answer, err := e.open(ctx, method, path, body, header)
	if err != nil {
		return err
	}
	defer answer.Close()
	if out == nil {
		return nil
	}
	if err := json.NewDecoder(answer).Decode(out); err != nil {
		return fmt.Errorf("read the Docker engine's answer to %s %s: %w", method, path, err)
	}
	return nil
}

// open returns the answer's body, which after an upgrade can also be written to and outlives the context.
func (e *engine) open(ctx context.Context, method, path string, body io.Reader, header http.Header) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, e.base+path, body)
	if err != nil {
		return nil, err
	}
	if header != nil {
		request.Header = header
	}
	response, err := e.client.Do(request)
	switch {
	case errors.Is(err, context.Canceled):
		return nil, ctx.Err()
	case err != nil:
		return nil, sandbox.Unreachable("reach Docker", "no engine answers at %s (%w); start it and let this user open "+
			"its socket, or set sandbox.docker.host", e.host, errors.Unwrap(err))
	case response.StatusCode < http.StatusBadRequest:
		return response.Body, nil
	}
	defer response.Body.Close()
	refused := &refusal{status: response.StatusCode}
	_ = json.NewDecoder(io.LimitReader(response.Body, 4<<10)).Decode(refused) // the status may be all that there is
	return nil, refused
}

// remove deletes something that may be gone already.
func (e *engine) remove(ctx context.Context, path string) error {
	if err := e.call(ctx, http.MethodDelete, path, nil, nil); !isStatus(err, http.StatusNotFound) {
		return err
	}
	return nil
}

// labelled is the query that selects what has all of the labels, each as NAME=value.
func labelled(labels ...string) string {
	filters, _ := json.Marshal(map[string][]string{"label": labels}) // strings always encode
	return "filters=" + url.QueryEscape(string(filters))
}
