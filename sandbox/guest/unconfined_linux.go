package guest

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/wire"
)

func serveUnconfined(dir string) error {
	// Orphans then come to the guest, which can find and end them.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("become a subreaper: %w", err)
	}
	return serve(options{stream: takeStdio, moved: &relocation{
		names: regexp.MustCompile(`(^|[^\w.~})-])(` + regexp.QuoteMeta(dir) + "|" + sandbox.Root + "|" + sandbox.Home + `)([\w.-]*)`),
		real:  map[string]string{sandbox.Root: filepath.Join(dir, "workspace"), sandbox.Home: filepath.Join(dir, "home")},
	}})
}

// relocation stands in for mounts, which take a namespace: it rewrites Root and Home where a request names them.
// A nil one changes nothing.
type relocation struct {
	// names also matches the real folder, which may itself lie under one of the two, so that it is left alone.
	names *regexp.Regexp
	real  map[string]string
}

func (r *relocation) text(text string) string {
	if r == nil {
		return text
	}
	return r.names.ReplaceAllStringFunc(text, func(match string) string {
		parts := r.names.FindStringSubmatch(match)
		if real, ok := r.real[parts[2]]; ok && parts[3] == "" {
			return parts[1] + real
		}
		return match
	})
}

func (r *relocation) request(request *wire.Request) {
	if r == nil {
		return
	}
	if path := string(request.Path); strings.Contains(path, "/") || request.Op != wire.OpLookPath && request.Op != wire.OpHello {
		request.Path = []byte(r.text(absolute(path, sandbox.Root)))
	}
	for i, arg := range request.Args {
		request.Args[i] = []byte(r.text(string(arg)))
	}
	for i, pair := range request.Env {
		request.Env[i] = r.text(pair)
	}
}

// killDescendants does what the end of process 1 does in a namespace. The children of those that it kills become the
// guest's own, for the next round.
func (c *children) killDescendants() {
	for deadline := time.Now().Add(time.Minute); c.killOwn() && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
}

// killOwn holds off the reaper, so that no ID can pass to another process between the look and the signal.
func (c *children) killOwn() (found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	self := strconv.Itoa(os.Getpid())
	for _, pid := range processes() {
		if fields := status(pid); len(fields) > 1 && fields[1] == self {
			_ = unix.Kill(pid, unix.SIGKILL) // it may have ended
			found = true
		}
	}
	return found
}
