package github

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/errand-bot/errand/templates/markdown"
)

// The kinds of failure, for errors.Is.
var (
	ErrRateLimited = errors.New("rate limited")
	ErrTemporary   = errors.New("temporary failure") // a write may have landed all the same
	ErrNotFound    = errors.New("not found")
	ErrGone        = errors.New("deleted or moved")
	ErrLocked      = errors.New("conversation locked")
	ErrArchived    = errors.New("repository archived")
	ErrSuspended   = errors.New("installation suspended")
	ErrUninstalled = errors.New("not installed")
	ErrPermission  = errors.New("permission missing")
	ErrCredentials = errors.New("credentials refused")
	ErrNoDrafts    = errors.New("draft pull requests not supported")
	ErrPlan        = errors.New("not in the repository's plan")
	ErrBranchMoved = errors.New("branch moved")
	ErrUnverified  = errors.New("commit not verified")
	ErrRejected    = errors.New("rejected") // for any other reason that trying again will not cure
)

const (
	maxErrorBytes   = 64 << 10
	maxMessageBytes = 500
	// GitHub asks for at least a minute when it names no time.
	defaultRateLimitWait = time.Minute
)

// Error is a failed call.
type Error struct {
	Kind       error     // one of the Err values
	Op         string    // what was tried, such as "post a comment"
	Status     int       // of the HTTP reply, or 0
	Message    string    // GitHub's words, or the network's
	RetryAt    time.Time // with ErrRateLimited
	Permission string    // with ErrPermission, such as "checks: write"

	location string // of a redirect that was not followed
	followed bool   // a redirect led to it
	doubt    doubt
}

func (e *Error) Error() string {
	text := fmt.Sprintf("github: %s: %v", e.Op, e.Kind)
	if e.Status != 0 {
		text += fmt.Sprintf(" (HTTP %d)", e.Status)
	}
	for _, detail := range []string{e.Permission, e.Message} {
		if detail != "" {
			text += ": " + detail
		}
	}
	return text
}

// Unwrap returns the kind.
func (e *Error) Unwrap() error { return e.Kind }

// says reports whether the message has any of the phrases, which are in lower case.
func (e *Error) says(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(strings.ToLower(e.Message), phrase) })
}

// IsGone reports whether what was asked for has been deleted, or moved out of reach.
func IsGone(err error) bool { return errors.Is(err, ErrGone) || errors.Is(err, ErrNotFound) }

// IsSurelyGone is [IsGone] for a caller that would end work over it. A young token's "not found" does not count: the
// caller returns that, and is run again while [MayLag] holds.
func IsSurelyGone(err error) bool { return IsGone(err) && !MayLag(err) }

// Retry reports whether the failed call may succeed later, and the earliest time to try, which is zero if any will do.
func Retry(err error) (notBefore time.Time, ok bool) {
	if e, found := errors.AsType[*Error](err); found {
		return e.RetryAt, errors.Is(e, ErrRateLimited) || errors.Is(e, ErrTemporary)
	}
	return time.Time{}, false
}

var explanations = map[error]string{
	ErrTemporary: "GitHub did not answer properly. Try again in a few minutes.",
	ErrNotFound: "GitHub could not find it. " +
		"Check that it still exists and that the App is installed on the repository.",
	ErrGone:     "it was deleted, switched off or moved to another repository. Ask again on an issue that is open.",
	ErrLocked:   "the conversation is locked. Unlock it and try again.",
	ErrArchived: "the repository is archived. Unarchive it and try again.",
	ErrSuspended: "the App's installation is suspended. " +
		"An owner of the account can unsuspend it under Settings, GitHub Apps.",
	ErrUninstalled: "the App is not installed on this repository. Install it there and try again.",
	ErrCredentials: "GitHub refused the App's credentials. " +
		"The operator should check the App's id, its private key and the server's clock.",
	ErrNoDrafts:    "this repository has no draft pull requests. Read the verdict before you merge.",
	ErrPlan:        "the repository's GitHub plan does not include this. Upgrade it, or make the repository public.",
	ErrBranchMoved: "someone else changed the branch meanwhile. Try again to build on their work.",
	ErrUnverified: "GitHub did not sign it. Turn on web commit signing on Enterprise Server, " +
		"or let the App bypass the rule that requires signatures.",
}

// Explain says what happened and what to do, for users, as Markdown that is safe to post.
// It returns "" if err is not from GitHub.
func Explain(err error) string {
	e, found := errors.AsType[*Error](err)
	if !found {
		return ""
	}
	why := explanations[e.Kind]
	switch {
	case errors.Is(e, ErrRateLimited):
		why = "GitHub's rate limit was reached. Try again after " + e.RetryAt.UTC().Format("15:04 MST") + "."
	case errors.Is(e, ErrPermission):
		why = "the App needs the permission " + markdown.Code(e.Permission) +
			". Grant it in the App's settings, then accept the change on the installation."
	case why == "":
		why = "GitHub refused, saying " + markdown.Code(cmp.Or(e.Message, http.StatusText(e.Status))) +
			". Put that right and try again."
	}
	return "Errand could not " + e.Op + ": " + why
}

// replyError reads a reply that is not a success.
func replyError(reply *http.Response) *Error {
	e := &Error{Status: reply.StatusCode, Message: readMessage(reply.Body)}
	forbidden := e.Status == http.StatusForbidden
	refused := forbidden || e.Status == http.StatusUnprocessableEntity
	limited := reply.Header.Get("Retry-After") != "" || reply.Header.Get("X-RateLimit-Remaining") == "0"
	switch {
	case e.Status == http.StatusTooManyRequests, forbidden && (limited || e.says("rate limit", "abuse")),
		refused && e.says("submitted too quickly"):
		e.Kind = ErrRateLimited
		e.RetryAt = retryTime(reply.Header)
	case e.Status >= http.StatusInternalServerError, e.Status == http.StatusRequestTimeout:
		e.Kind = ErrTemporary
	case e.Status == http.StatusUnauthorized:
		e.Kind = ErrCredentials
	case e.Status == http.StatusNotFound:
		e.Kind = ErrNotFound
	case e.Status == http.StatusGone:
		e.Kind = ErrGone
	case forbidden && e.says("suspended"):
		e.Kind = ErrSuspended
	case refused && e.says("was archived", "is archived"):
		e.Kind = ErrArchived
	case refused && e.says(" locked", "lock prevents"):
		e.Kind = ErrLocked
	case forbidden && e.says("upgrade to github"):
		e.Kind = ErrPlan
	case e.says("draft pull requests are not supported"):
		e.Kind = ErrNoDrafts
	case refused && e.says("not accessible by integration", "permissions requested"):
		e.Kind = ErrPermission
		e.Permission = strings.NewReplacer("=", ": ", ",", " and ", ";", " or ").
			Replace(strings.ReplaceAll(reply.Header.Get("X-Accepted-GitHub-Permissions"), " ", ""))
	default:
		e.Kind = ErrRejected
	}
	return e
}

// readMessage joins a reply's message and its details, which GitHub gives as strings or as objects.
func readMessage(body io.Reader) string {
	var reply struct {
		Message string            `json:"message"`
		Errors  []json.RawMessage `json:"errors"`
	}
	_ = json.NewDecoder(io.LimitReader(body, maxErrorBytes)).Decode(&reply) // a proxy may answer in HTML
	message := reply.Message
	for _, raw := range reply.Errors {
		var text string
		var detail struct{ Message, Field, Code string }
		if json.Unmarshal(raw, &text) != nil && json.Unmarshal(raw, &detail) == nil {
			text = cmp.Or(detail.Message, detail.Field+" "+detail.Code)
		}
		message += "; " + text
	}
	return markdown.Clip(maxMessageBytes, message)
}

// retryTime returns the zero time if GitHub names none.
func retryTime(header http.Header) time.Time {
	var wait time.Duration
	if seconds, err := strconv.Atoi(header.Get("Retry-After")); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64); err == nil &&
		header.Get("X-RateLimit-Remaining") == "0" {
		// Measured on GitHub's clock, which ours may not match.
		now, err := http.ParseTime(header.Get("Date"))
		if err != nil {
			now = time.Now()
		}
		wait = time.Unix(reset, 0).Sub(now)
	} else {
		return time.Time{}
	}
	return time.Now().Add(max(wait, time.Second))
}
