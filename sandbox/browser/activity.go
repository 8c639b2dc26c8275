package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"
)

const (
	// A page has settled once it has been quiet for quietTime. One that never is, is read as it stands after
	// requestTime, or after loadTime if it is still loading.
	quietTime   = 300 * time.Millisecond
	requestTime = 5 * time.Second
	loadTime    = 30 * time.Second

	maxRequests = 1000
	maxMessages = 20
)

// activity follows what the page in view is doing.
type activity struct {
	mu       sync.Mutex
	tab      tab
	loading  bool
	requests map[string]bool
	last     time.Time
	messages []string
}

func (a *activity) watch(t tab) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.tab != t {
		a.tab = t
		a.loading = false
		clear(a.requests)
	}
}

// event has the fields of every event that is of interest.
type event struct {
	FrameID, RequestID, Disposition, Type, Message string

	Entry            struct{ Level, Text, URL string }
	Args             []remoteValue
	ExceptionDetails struct {
		Text      string
		Exception remoteValue
	}
}

type remoteValue struct {
	Value       json.RawMessage
	Description string
}

func (v remoteValue) String() string {
	var text string
	if json.Unmarshal(v.Value, &text) == nil {
		return text
	}
	return cmp.Or(v.Description, string(v.Value))
}

func (b *Browser) onEvent(m message) {
	if m.Method == "Page.javascriptDialogOpening" { // it would hold up every other call
		b.pipe.post(m.Session, "Page.handleJavaScriptDialog", params{"accept": true})
	}
	var e event
	if json.Unmarshal(m.Params, &e) == nil {
		b.activity.note(m, e)
	}
}

func (a *activity) note(m message, e event) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if m.Session != a.tab.session {
		return
	}
	mainFrame := e.FrameID == a.tab.target
	switch m.Method {
	case "Page.frameRequestedNavigation":
		a.loading = a.loading || mainFrame && e.Disposition == "currentTab"
	case "Page.frameStartedLoading":
		if mainFrame {
			a.loading = true
			clear(a.requests)
		}
	case "Page.frameStoppedLoading", "Page.navigatedWithinDocument":
		a.loading = a.loading && !mainFrame
	case "Network.requestWillBeSent":
		if len(a.requests) < maxRequests && e.Type != "EventSource" {
			a.requests[clean(e.RequestID, 64)] = true
		}
	case "Network.loadingFinished", "Network.loadingFailed":
		delete(a.requests, clean(e.RequestID, 64))
	default:
		if text := e.remark(m.Method); text != "" && len(a.messages) < maxMessages {
			a.messages = append(a.messages, clean(text, 500))
		}
		return
	}
	a.last = time.Now()
}

// remark is what a developer would want to be told of an event, if anything.
func (e event) remark(method string) string {
	switch {
	case method == "Page.javascriptDialogOpening":
		return fmt.Sprintf("%s dialog, accepted: %s", e.Type, e.Message)
	case method == "Runtime.exceptionThrown":
		return e.ExceptionDetails.Text + " " + e.ExceptionDetails.Exception.String()
	case method == "Log.entryAdded" && e.Entry.Level == "error" && !strings.HasSuffix(e.Entry.URL, "/favicon.ico"):
		return e.Entry.Text + " " + e.Entry.URL
	case method == "Runtime.consoleAPICalled":
		words := []string{"console." + e.Type + ":"}
		for _, arg := range e.Args {
			words = append(words, arg.String())
		}
		return strings.Join(words, " ")
	}
	return ""
}

// takeMessages returns the remarks since it was last called.
func (a *activity) takeMessages() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	messages := a.messages
	a.messages = nil
	return messages
}

func (a *activity) settled(since time.Time) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	waited := time.Since(since)
	if a.loading {
		return waited > loadTime
	}
	return waited > requestTime || len(a.requests) == 0 && min(waited, time.Since(a.last)) > quietTime
}

// settle waits for what an action set off, and follows the page to a new tab.
func (b *Browser) settle(ctx context.Context) error {
	before := b.tab()
	if err := b.awaitQuiet(ctx); err != nil {
		return err
	}
	if err := b.followTabs(ctx); err != nil || b.tab() == before {
		return err
	}
	return b.awaitQuiet(ctx)
}

func (b *Browser) awaitQuiet(ctx context.Context) error {
	for since := time.Now(); !b.activity.settled(since); {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-b.pipe.ended:
			return b.pipe.cause
		case <-time.After(quietTime / 6):
		}
	}
	return nil
}
