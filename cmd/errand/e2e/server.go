package e2e

import (
	"bytes"
	"os/exec"
	"regexp"
	"sync"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

type server struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

var servingAt = regexp.MustCompile(`serving.*?(http://[0-9.:]+)[^0-9]`)

// serverLog keeps what a server prints, and finds its address there.
type serverLog struct {
	mu   sync.Mutex
	text bytes.Buffer
	url  chan string
	told bool
}

func (l *serverLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text.Write(p)
	if !l.told {
		if match := servingAt.FindSubmatch(l.text.Bytes()); match != nil {
			l.told = true
			l.url <- string(match[1])
		}
	}
	return len(p), nil
}

func (l *serverLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// Start runs `errand serve`, and returns once it listens.
func (w *World) Start() {
	w.T.Helper()
	log := &serverLog{url: make(chan string, 1)}
	s := &server{cmd: w.Command("serve"), exited: make(chan struct{})}
	s.cmd.Stdout = log
	s.cmd.Stderr = log
	require.NoError(w.T, s.cmd.Start())
	w.server = s
	w.logs = append(w.logs, log)
	go func() {
		_ = s.cmd.Wait()
		close(s.exited)
	}()
	select {
	case w.URL = <-log.url:
	case <-s.exited:
		require.FailNow(w.T, "the server did not start", log.String())
	case <-time.After(WaitLimit):
		require.FailNow(w.T, "the server did not listen", log.String())
	}
	if !w.options.Poll && !w.balanced {
		w.GitHub.SetWebhookURL(w.URL + "/webhook")
		w.GitHub.DropWebhooks(false)
	}
}

// PID is the running server's process id.
func (w *World) PID() int { return w.server.cmd.Process.Pid }

// Kill ends the server as kill -9 does. Webhooks fail until it is started again.
func (w *World) Kill() { w.signal(syscall.SIGKILL) }

// Stop asks the server to stop, which it must do with exit status 0.
func (w *World) Stop() {
	w.T.Helper()
	s := w.server
	w.signal(syscall.SIGTERM)
	require.Zero(w.T, s.cmd.ProcessState.ExitCode())
}

func (w *World) signal(signal syscall.Signal) {
	if w.server == nil {
		return
	}
	// Another test's server may be given the port that this one leaves.
	if !w.balanced || w.GitHub.WebhookURL() == w.URL+"/webhook" {
		w.GitHub.DropWebhooks(true)
	}
	_ = w.server.cmd.Process.Signal(signal)
	select {
	case <-w.server.exited:
	case <-time.After(WaitLimit):
		_ = w.server.cmd.Process.Kill()
		require.FailNow(w.T, "the server did not stop")
	}
	w.server = nil
}

// ServerLog returns all that the world's servers have printed.
func (w *World) ServerLog() string {
	var all string
	for _, log := range w.logs {
		all += log.String()
	}
	return all
}
