// Package browser drives a Chromium that runs inside a sandbox.
//
// The browser is one more command there, so it has the sandbox's files, limits and way out and nothing else. All that
// it sends is treated as hostile: messages are bounded, calls have deadlines, and pictures are decoded and written anew.
package browser

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/capped"
)

// The size of the window, in pixels.
const (
	width  = 1280
	height = 800
)

const startTime = 2 * time.Minute

// ErrMissing means that the sandbox has no Chromium.
var ErrMissing = errors.New("the sandbox has no Chromium")

// programs are tried in order. Debian's is first since the script that wraps it needs files that a sandbox lacks.
var programs = []string{"/usr/lib/chromium/chromium", "chromium", "chromium-browser", "chromium-headless-shell", "google-chrome"}

// launch gives Chromium an empty home, and its protocol's descriptors 3 and 4 in place of standard input and output.
const launch = `home=$(mktemp -d) || exit
trap 'rm -rf "$home"' EXIT
trap exit TERM
HOME=$home "$@" --user-data-dir="$home/profile" 3<&0 4>&1 </dev/null >&2`

var flags = []string{
	"--headless", "--remote-debugging-pipe", "--no-startup-window", "--no-first-run", "--disable-gpu", "--mute-audio", "--hide-scrollbars",
	// Chromium's own sandbox needs namespaces, which commands are refused. It is confined as they are.
	"--no-sandbox", "--no-zygote", "--disable-dev-shm-usage", "--disable-crash-reporter", "--password-store=basic",
	// Frames share their page's process, so one session can read and click them.
	"--disable-site-isolation-trials",
	// Whatever it asked of its maker would be recorded as the job's egress.
	"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic", "--no-pings",
	"--component-updater=url-source=about:blank", // some components are fetched even so
	"--disable-default-apps", "--disable-extensions", "--disable-component-extensions-with-background-pages",
	"--disable-domain-reliability", "--disable-client-side-phishing-detection", "--disable-field-trial-config",
	"--disable-features=AutofillServerCommunication,OptimizationHints,NetworkTimeServiceQuerying,MediaRouter,Translate," +
		"HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,PreconnectToSearch,AimEnabled,BackForwardCache",
}

// Browser is a running Chromium with one page in view. Its methods must not be called concurrently.
type Browser struct {
	// Version is what the browser says it is.
	Version string

	pipe *pipe
	stop context.CancelFunc
	// tabs are the pages that have been in view, the present one last.
	tabs     []tab
	activity *activity
	// listed has the elements of the last outline.
	listed map[int64]bool
}

type tab struct{ target, session string }

// Start starts a browser, which runs until it or the sandbox is closed. The context bounds only the start. If env
// names a proxy in http_proxy, the browser uses it.
func Start(ctx context.Context, box *sandbox.Sandbox, env []string) (*Browser, error) {
	program, err := find(ctx, box)
	if err != nil {
		return nil, err
	}
	lifetime, stop := context.WithCancel(context.WithoutCancel(ctx))
	b := &Browser{stop: stop, activity: &activity{requests: map[string]bool{}}}
	b.pipe = newPipe(b.onEvent)
	go func() {
		complaints := capped.Tail{Max: 600}
		result, err := box.Run(lifetime, sandbox.Command{
			Args: slices.Concat([]string{"sh", "-c", launch, "browser", program}, flags, proxyFlags(env)),
			Env:  env, Stdin: b.pipe, Stdout: b.pipe, Stderr: &complaints,
		})
		switch {
		case err != nil:
		case result.Limit != "":
			err = fmt.Errorf("the browser ended at the sandbox's %s limit", result.Limit)
		default:
			err = fmt.Errorf("the browser ended with exit code %d: %s", result.ExitCode, complaints.String())
		}
		b.pipe.end(err)
	}()

	ctx, cancel := context.WithTimeoutCause(ctx, startTime, fmt.Errorf("the browser did not start within %s", startTime))
	defer cancel()
	if err := b.setUp(ctx); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func find(ctx context.Context, box *sandbox.Sandbox) (string, error) {
	for _, name := range programs {
		if path, err := box.LookPath(ctx, name); !sandbox.IsCode(err, sandbox.CodeNoProgram) {
			return path, err
		}
	}
	return "", ErrMissing
}

func proxyFlags(env []string) []string {
	var flags []string
	for _, pair := range env {
		if address, ok := strings.CutPrefix(pair, "http_proxy="); ok {
			flags = append(flags, "--proxy-server="+address)
		} else if pair == "no_proxy=" {
			flags = append(flags, "--proxy-bypass-list=<-loopback>")
		}
	}
	return flags
}

func (b *Browser) setUp(ctx context.Context) error {
	var version struct{ Product string }
	if err := b.pipe.call(ctx, "", "Browser.getVersion", nil, &version); err != nil {
		return err
	}
	b.Version = clean(version.Product, 60)
	// A download would be a way to write files for a job that has no shell.
	if err := b.pipe.call(ctx, "", "Browser.setDownloadBehavior", params{"behavior": "deny"}, nil); err != nil {
		return err
	}
	return b.followTabs(ctx)
}

// followTabs brings into view a page that has just been opened, or else the latest that is still there.
func (b *Browser) followTabs(ctx context.Context) error {
	var found struct {
		TargetInfos []struct{ TargetID, Type string }
	}
	if err := b.pipe.call(ctx, "", "Target.getTargets", nil, &found); err != nil {
		return err
	}
	var pages []string
	for _, target := range found.TargetInfos {
		if target.Type == "page" {
			pages = append(pages, target.TargetID)
		}
	}
	b.tabs = slices.DeleteFunc(b.tabs, func(t tab) bool { return !slices.Contains(pages, t.target) })
	for _, page := range pages {
		if !slices.ContainsFunc(b.tabs, func(t tab) bool { return t.target == page }) {
			return b.attach(ctx, page)
		}
	}
	if len(b.tabs) > 0 {
		b.activity.watch(b.tab())
		return nil
	}
	var created struct{ TargetID string }
	if err := b.pipe.call(ctx, "", "Target.createTarget", params{"url": "about:blank"}, &created); err != nil {
		return err
	}
	return b.attach(ctx, created.TargetID)
}

func (b *Browser) attach(ctx context.Context, target string) error {
	var attached struct{ SessionID string }
	if err := b.pipe.call(ctx, "", "Target.attachToTarget", params{"targetId": target, "flatten": true}, &attached); err != nil {
		return err
	}
	b.tabs = append(b.tabs, tab{target, attached.SessionID})
	b.activity.watch(b.tab())
	for _, method := range []string{"Page.enable", "Runtime.enable", "Log.enable", "Network.enable"} {
		if err := b.call(ctx, method, nil, nil); err != nil {
			return err
		}
	}
	// The agent changes files and looks again.
	if err := b.call(ctx, "Network.setCacheDisabled", params{"cacheDisabled": true}, nil); err != nil {
		return err
	}
	return b.call(ctx, "Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
}

func (b *Browser) tab() tab {
	if len(b.tabs) == 0 {
		return tab{}
	}
	return b.tabs[len(b.tabs)-1]
}

// call sends a command to the page in view.
func (b *Browser) call(ctx context.Context, method string, args params, result any) error {
	return b.pipe.call(ctx, b.tab().session, method, args, result)
}

// Ended is closed once the browser has stopped.
func (b *Browser) Ended() <-chan struct{} { return b.pipe.ended }

// Close stops the browser, and waits for that. It may be called more than once.
func (b *Browser) Close() {
	b.stop()
	<-b.pipe.ended
}

// clean makes one line of at most so many characters from what a page wrote.
func clean(text string, limit int) string {
	line := strings.Join(strings.Fields(text), " ")
	if short := fmt.Sprintf("%.*s", limit, line); len(short) < len(line) {
		return short + "…"
	}
	return line
}
