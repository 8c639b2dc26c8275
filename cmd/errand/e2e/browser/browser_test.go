//go:build slow

package browser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
)

const desktopWidth, desktopHeight, phoneWidth, phoneHeight, narrowestWidth = 1280, 900, 375, 700, 320

// browser is a Chromium that can reach loopback alone. Its test fails if a page asks for anything else, breaks its
// content policy, or throws.
type browser struct {
	t   *testing.T
	ctx context.Context

	mu         sync.Mutex
	complaints []string
}

func open(t *testing.T) *browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	require.NoError(t, err, ".ci/tools/chromium.sh installs it")
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(e2e.WaitLimit),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("hide-scrollbars", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	)
	allocator, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	b := &browser{t: t}
	ctx, closeTab := chromedp.NewContext(allocator, chromedp.WithListener(b.watch))
	b.ctx = ctx
	t.Cleanup(func() {
		closeTab()
		stop()
		b.mu.Lock()
		defer b.mu.Unlock()
		assert.Empty(t, b.complaints)
	})
	// The first action starts the browser, which lives as long as that action's context.
	require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(desktopWidth, desktopHeight)))
	return b
}

func (b *browser) watch(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if address := e.Request.URL; !strings.HasPrefix(address, "http://127.0.0.1:") && !strings.HasPrefix(address, "data:") {
			b.complaints = append(b.complaints, "a page asked for "+address)
		}
	case *runtime.EventExceptionThrown:
		b.complaints = append(b.complaints, e.ExceptionDetails.Text)
	case *log.EventEntryAdded:
		// Set-up's pages have no icon, and their policy refuses the browser's own try for one.
		if e.Entry.Source == "security" && !strings.Contains(e.Entry.Text, "favicon.ico") {
			b.complaints = append(b.complaints, e.Entry.Text)
		}
	}
}

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, e2e.WaitLimit)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(b.t, err)
	return result
}

func (b *browser) visit(address string) { b.t.Helper(); run(b, chromedp.Navigate(address)) }

// await returns once a script is true of a loaded page. The page may be replaced meanwhile.
func (b *browser) await(script string) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, e2e.WaitLimit)
	defer cancel()
	for {
		done, err := chromedp.Run(ctx, chromedp.Evaluate[bool](`document.readyState === "complete" && Boolean(`+script+`)`))
		if err == nil && done {
			return
		} else if ctx.Err() != nil {
			require.FailNow(b.t, "gave up waiting for "+script, run(b, chromedp.Evaluate[string]("document.body.innerText")))
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// see waits for the first element that fits a selector to show some text.
func (b *browser) see(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`document.querySelector(%q)?.innerText.includes(%q)`, selector, text))
}

func (b *browser) text(selector string) string {
	b.t.Helper()
	return strings.Join(strings.Fields(run(b, chromedp.Evaluate[string](fmt.Sprintf(`document.querySelector(%q).innerText`, selector)))), " ")
}

// press uses the keyboard on a link or a button, and waits for the page that follows.
func (b *browser) press(selector string) {
	b.t.Helper()
	b.focus(selector)
	run(b, chromedp.Evaluate[bool]("window.old = true"))
	run(b, chromedp.KeyEvent("\r"))
	b.await("!window.old")
}

func (b *browser) focus(selector string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`(e => (e?.focus(), e && e === document.activeElement))(document.querySelector(%q))`, selector))
}

func (b *browser) write(selector, text string) {
	b.t.Helper()
	b.focus(selector)
	run(b, chromedp.KeyEvent(text))
}

func (b *browser) scheme(name string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia,
		emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}}})
	require.NoError(b.t, err)
}

// overflowing lists what makes the page, or a box in it, scroll sideways or cut its content off. Fields, lines that end
// in an ellipsis and what only a screen reader gets are meant to.
const overflowing = `[...document.querySelectorAll("html, body *:not(input, textarea, select, svg *)")].filter(e => {
	const style = getComputedStyle(e);
	const boxed = e.matches("html, .card") || style.overflowX !== "visible";
	return boxed && e.clientWidth > 1 && e.scrollWidth > e.clientWidth && style.textOverflow !== "ellipsis";
}).map(e => e.tagName + "." + e.className + "#" + e.id)`

// inspect checks that the page has a dark form, fits a phone, and labels its fields.
func (b *browser) inspect(name string) {
	b.t.Helper()
	background := chromedp.Evaluate[string]("getComputedStyle(document.body).backgroundColor")
	b.scheme("dark")
	dark := run(b, background)
	b.photograph(name + "-dark")
	b.scheme("light")
	assert.NotEqual(b.t, dark, run(b, background), name)
	b.photograph(name)

	for _, width := range []int64{desktopWidth, narrowestWidth, phoneWidth} {
		run(b, chromedp.EmulateViewport(width, phoneHeight))
		assert.Empty(b.t, run(b, chromedp.Evaluate[[]string](overflowing)), "%s at a width of %d", name, width)
	}
	b.photograph(name + "-phone")
	run(b, chromedp.EmulateViewport(desktopWidth, desktopHeight))
	assert.Zero(b.t, run(b, chromedp.Evaluate[int](
		`[...document.querySelectorAll("input:not([type=hidden]), select, textarea")].filter(e => !e.labels.length).length`)), name)
}

// photograph takes the whole page, or what is on the screen of a very long one.
func (b *browser) photograph(name string) {
	b.t.Helper()
	if dir := os.Getenv("ERRAND_SCREENSHOTS"); dir != "" {
		picture := chromedp.FullScreenshot(100)
		if run(b, chromedp.Evaluate[bool]("document.documentElement.scrollHeight > 3 * innerHeight")) {
			picture = chromedp.CaptureScreenshot()
		}
		require.NoError(b.t, os.WriteFile(filepath.Join(dir, name+".png"), run(b, picture), 0o600))
	}
}
