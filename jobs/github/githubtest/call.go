package githubtest

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const (
	apiVersion = "2022-11-28"
	docsURL    = "https://docs.github.com/rest"
)

// call is one request on its way to an answer.
type call struct {
	*Server
	reply
	client    http.ResponseWriter
	request   *http.Request
	host      host
	path      string // escaped, without Enterprise Server's prefix
	body      []byte
	isGraphQL bool
	route     *route
	params    map[string]string

	// Found before a handler runs, as far as its route names them.
	token *token
	repo  *Repo
	issue *Issue
	pull  *Pull
}

func (c *call) serveAPI() error {
	if c.request.UserAgent() == "" {
		return refuse(http.StatusForbidden,
			"Request forbidden by administrative rules. Please make sure your request has a User-Agent header.")
	}
	if version := c.request.Header.Get("X-GitHub-Api-Version"); version != "" && version != apiVersion {
		return refuse(http.StatusBadRequest, "The version %q is not supported. Use %q.", version, apiVersion)
	}
	if c.isGraphQL && c.request.Method == http.MethodPost {
		return c.serveGraphQL()
	}
	if c.route == nil {
		return c.unknownRoute()
	}
	for name := range c.request.URL.Query() {
		if !slices.Contains(c.route.query, name) {
			c.complain("unknown query parameter %q", name)
		}
	}
	if err := c.authorize(); err != nil {
		return err
	}
	defer c.meter()
	if err := c.checkFeatures(); err != nil {
		return err
	}
	if err := c.findIssue(); err != nil {
		return err
	}
	return c.route.handle(c)
}

func (c *call) findIssue() error {
	number := cmp.Or(c.params["issue_number"], c.params["pull_number"])
	if number == "" {
		return nil
	}
	c.issue = find(c.repo.issues, func(i *Issue) bool { return strconv.Itoa(i.Number) == number })
	switch {
	case c.issue == nil, c.params["pull_number"] != "" && c.issue.pull == nil:
		return errNotFound
	case c.issue.movedTo != nil:
		return c.followTransfer()
	case c.issue.deleted:
		return refuse(http.StatusGone, "This issue was deleted")
	}
	c.pull = c.issue.pull
	return nil
}

func (c *call) unknownRoute() error {
	c.complain("unknown route")
	return errNotFound
}

// complain records a problem with this request.
func (c *call) complain(format string, args ...any) {
	c.problem("%s %s: %s", c.request.Method, c.path, fmt.Sprintf(format, args...))
}

func (c *call) query(name string) string { return c.request.URL.Query().Get(name) }

// id returns a numeric path parameter. One that overflows becomes a number that nothing has.
func (c *call) id(name string) int64 {
	id, _ := strconv.ParseInt(c.params[name], 10, 64)
	return id
}

// decode reads the JSON body. An unknown field is ignored, as on GitHub, but is a problem.
func (c *call) decode(into any) error {
	if len(c.body) == 0 {
		return nil
	}
	if !json.Valid(c.body) {
		return refuse(http.StatusBadRequest, "Problems parsing JSON")
	}
	if err := json.Unmarshal(c.body, into); err != nil {
		return unprocessable("Invalid request.\n\n%v", err)
	}
	strict := json.NewDecoder(bytes.NewReader(c.body))
	strict.DisallowUnknownFields()
	if err := strict.Decode(into); err != nil {
		c.complain("%v", err)
	}
	return nil
}

func (c *call) created(body any) error {
	c.addHTML(body)
	return c.send(http.StatusCreated, body)
}

func (c *call) noContent() error {
	c.status = http.StatusNoContent
	return nil
}

// ok answers 200, or 304 to a GET whose ETag still holds. An ETag holds only for the credentials that got it.
func (c *call) ok(body any) error {
	c.addHTML(body)
	if err := c.send(http.StatusOK, body); err != nil || c.request.Method != http.MethodGet {
		return err
	}
	tag := fmt.Sprintf(`"%x"`, sha256.Sum256(append([]byte(c.credential()), c.content.Bytes()...)))
	c.header.Set("ETag", "W/"+tag)
	c.header.Set("Cache-Control", "private, max-age=60, s-maxage=60")
	c.header.Set("Vary", "Accept, Authorization")
	if strings.Contains(c.request.Header.Get("If-None-Match"), tag) {
		c.status = http.StatusNotModified
		c.content.Reset()
	}
	return nil
}

func (c *call) send(status int, body any) error {
	c.status = status
	c.header.Set("Content-Type", "application/json; charset=utf-8")
	c.content.Reset()
	encoded, err := encode(body)
	c.content.Write(append(encoded, '\n'))
	return err
}

// refusal is an error that GitHub would give too.
type refusal struct {
	status  int
	message string
	details []any // objects, or plain strings on the routes that send those
	docsURL string
	movedTo string // with a redirect
}

func (r *refusal) Error() string {
	if len(r.details) == 0 {
		return r.message
	}
	return fmt.Sprintf("%s: %v", r.message, r.details)
}

func (r *refusal) render() object {
	body := object{"message": r.message, "documentation_url": r.docsURL, "status": strconv.Itoa(r.status)}
	if r.movedTo != "" {
		body["url"] = r.movedTo
	}
	if len(r.details) > 0 {
		body["errors"] = r.details
	}
	return body
}

var errNotFound = refuse(http.StatusNotFound, "Not Found")

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status: status, message: fmt.Sprintf(format, args...), docsURL: docsURL}
}

// redirect sends a request on to another address. A write gets 307, which keeps its method and body.
func (c *call) redirect(address string) *refusal {
	moved := refuse(http.StatusTemporaryRedirect, "Moved Permanently")
	if c.request.Method == http.MethodGet {
		moved.status = http.StatusMovedPermanently
	}
	moved.movedTo = address
	c.header.Set("Location", address)
	return moved
}

func (r *refusal) because(detail any) *refusal {
	r.details = append(r.details, detail)
	return r
}

func unprocessable(format string, args ...any) *refusal {
	return refuse(http.StatusUnprocessableEntity, format, args...)
}

// invalid is GitHub's "Validation Failed". With a message its code is "custom", and "invalid" without.
func invalid(resource, field, message string) *refusal {
	detail := merge(object{"resource": resource, "code": "custom"}, unlessZero("field", field), unlessZero("message", message))
	if message == "" {
		detail["code"] = "invalid"
	}
	return unprocessable("Validation Failed").because(detail)
}

// sendError answers with a refusal. Any other error is the stand-in's own failure, and needs the lock.
func (c *call) sendError(err error) {
	var refused *refusal
	if !errors.As(err, &refused) {
		c.complain("the stand-in failed: %v", err)
		refused = refuse(http.StatusInternalServerError, "Server Error")
	}
	if c.host == apiHost {
		_ = c.send(refused.status, refused.render()) // plain strings always encode
		return
	}
	c.content.Reset()
	http.Error(&c.reply, refused.message, refused.status)
}
