//go:build slow

package browser_test

import (
	"bytes"
	"fmt"
	"image/png"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/browser"
	"github.com/errand-bot/errand/sandbox/bwrap"
	"github.com/errand-bot/errand/sandbox/egress"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

const form = `<!doctype html><title>Order</title><h1>New order</h1>
<form action="/placed"><label>Name <input name="name" value="old"></label>
<label>Size <select name="size"><option>Small<option value="l">Large</select></label>
<label><input type="checkbox" name="gift"> Gift</label></form>
<button onclick="if (confirm('Sure?')) fetch('/price').then(r => r.text()).then(t => price.textContent = t)">Price</button><p id="price"></p>
<button id="it's" onclick="console.log('about to', 1); missing()">Break</button><button hidden id="unseen">Unseen</button>
<a href="/placed?name=tab" target="_blank">Help</a> <a href="/file" download>Download</a>
<div style="height: 6000px"></div><iframe srcdoc="<button onclick='this.textContent=&quot;Pressed&quot;'>Inner</button>"></iframe>`

func TestAMissingChromiumIsNamed(t *testing.T) {
	backend := sandboxtest.BackendWith(t, bwrap.Config{Hide: []string{
		"/usr/lib/chromium", "/usr/bin/chromium", "/usr/bin/chromium-browser", "/usr/bin/chromium-headless-shell", "/usr/bin/google-chrome",
	}})
	_, err := browser.Start(t.Context(), sandboxtest.Open(t, backend, sandbox.Spec{}), nil)
	require.ErrorIs(t, err, browser.ErrMissing)
}

func TestChromiumInASandbox(t *testing.T) {
	ctx, box := t.Context(), sandboxtest.Open(t, sandboxtest.Backend(t), sandbox.Spec{})
	listener, err := box.Listen(ctx, "127.0.0.1:8000")
	require.NoError(t, err)
	go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { //nolint:errcheck // it ends with the sandbox
		fmt.Fprint(w, map[string]string{"/": form, "/price": "Twelve euros", "/file": "x", "/placed": "<p>Placed " + r.URL.RawQuery}[r.URL.Path])
	}))
	var (
		mu    sync.Mutex
		asked []string
	)
	proxy, err := egress.New(egress.Config{})
	require.NoError(t, err)
	env, detach, err := proxy.Attach(ctx, box, egress.Declaration{}, func(d egress.Decision) {
		mu.Lock()
		defer mu.Unlock()
		asked = append(asked, fmt.Sprint(d.Host, " ", d.Allowed))
	})
	require.NoError(t, err)
	defer detach()
	b, err := browser.Start(ctx, box, env)
	require.NoError(t, err)
	defer b.Close()
	require.Contains(t, b.Version, "Chrome/")

	var text string
	see := func(page browser.Page, err error) browser.Page {
		t.Helper()
		require.NoError(t, err)
		text = strings.Join(page.Outline, "\n")
		return page
	}
	number := func(control string) string {
		t.Helper()
		found := regexp.MustCompile(`\[(\d+)\] ` + control).FindStringSubmatch(text)
		require.NotNil(t, found, "%s in\n%s", control, text)
		return found[1]
	}
	refused := func(reason string) func(browser.Page, error) {
		return func(_ browser.Page, err error) {
			t.Helper()
			require.ErrorAs(t, err, new(browser.PageError))
			require.ErrorContains(t, err, reason)
		}
	}

	require.Equal(t, "Order", see(b.Open(ctx, "http://localhost:8000/")).Title)
	require.Contains(t, text, `heading "New order"`)
	require.NotContains(t, text, "Unseen")

	page := see(b.Click(ctx, number(`button "Price"`)))
	require.Contains(t, text, "Twelve euros")
	require.Equal(t, []string{"confirm dialog, accepted: Sure?"}, page.Messages)
	page = see(b.Click(ctx, `[id="it's"]`))
	require.Len(t, page.Messages, 2)
	require.Equal(t, "console.log: about to 1", page.Messages[0])
	require.Contains(t, page.Messages[1], "missing is not defined")
	see(b.Click(ctx, number(`button "Inner"`)))
	require.Contains(t, text, `button "Pressed"`)
	see(b.Click(ctx, number(`link "Download"`)))
	require.Empty(t, sandboxtest.Shell(t, box, "find /tmp /workspace $HOME -name 'file*' -path '*ownloads*'"))

	refused("no element with that number")(b.Click(ctx, "99999"))
	refused("no element matches")(b.Click(ctx, "#absent"))
	refused("neither")(b.Click(ctx, "'); alert(1); ('"))
	refused("declined")(b.Click(ctx, "#unseen"))
	refused("takes no text")(b.Type(ctx, "h1", "x", false))
	refused("no such option")(b.Type(ctx, "select", "Huge", false))
	refused("must begin with")(b.Open(ctx, "chrome://version"))

	for whole, height := range map[bool]int{false: 800, true: 4000} {
		shot, err := b.Screenshot(ctx, whole)
		require.NoError(t, err)
		size, err := png.DecodeConfig(bytes.NewReader(shot))
		require.NoError(t, err)
		require.Equal(t, [2]int{1280, height}, [2]int{size.Width, size.Height})
	}

	see(b.Type(ctx, number(`combobox "Size ?"`), "Large", false))
	see(b.Click(ctx, number(`checkbox " ?Gift"`)))
	require.Regexp(t, `checkbox " ?Gift" checked`, text)
	see(b.Type(ctx, "input", "", false))
	require.NotContains(t, text, "old")
	see(b.Type(ctx, number(`textbox "Name ?"`), "Zoë", true))
	require.Contains(t, text, "Placed name=Zo%C3%AB&size=l&gift=on")

	see(b.Open(ctx, "http://localhost:8000/"))
	require.Equal(t, "http://localhost:8000/placed?name=tab", see(b.Click(ctx, number(`link "Help"`))).URL)
	refused("ERR_CONNECTION_REFUSED")(b.Open(ctx, "http://localhost:8001/"))

	// The proxy refuses this name without resolving it, and the sandbox has no other way out.
	refused("ERR_TUNNEL_CONNECTION_FAILED")(b.Open(ctx, "https://elsewhere.invalid/"))
	b.Close()
	detach()
	require.NotEmpty(t, asked)
	for _, decision := range asked {
		require.Equal(t, "elsewhere.invalid false", decision, "the browser asks for nothing by itself: %v", asked)
	}
	_, err = b.Read(ctx)
	require.Error(t, err)
}
