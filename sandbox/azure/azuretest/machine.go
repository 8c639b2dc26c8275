//go:build linux

package azuretest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/coder/websocket"
)

const (
	// Azure has limits, and does not say what they are.
	maxUploadBytes, maxMessageBytes = 10 << 20, 64 << 10
	// PlatformVariable is in the environment of every command, as the one that names the CA of Azure's proxy is.
	PlatformVariable = "SSL_CERT_FILE"
	usersEach        = 1 << 16
)

type machine struct {
	Sandbox
	root      string
	firstUser int

	mu        sync.Mutex
	processes map[*exec.Cmd]chan struct{}
}

// format makes the disk of a new machine.
func (m *machine) format() error {
	failures := []error{os.MkdirAll(filepath.Join(m.root, "etc"), 0o755)}
	for _, name := range []string{"bin", "sbin", "lib", "lib64"} {
		failures = append(failures, os.Symlink("usr/"+name, filepath.Join(m.root, name)))
	}
	for name, content := range map[string]string{"passwd": "root:x:0:0::/root:/bin/sh\n", "group": "root:x:0:\n", "hosts": "127.0.0.1 localhost\n"} {
		failures = append(failures, os.WriteFile(filepath.Join(m.root, "etc", name), []byte(content), 0o644))
	}
	return errors.Join(failures...)
}

// copyDisk links the large files, which here are programs that nothing changes.
func copyDisk(from, to string) error {
	return filepath.Walk(from, func(source string, info fs.FileInfo, err error) error {
		switch target := to + strings.TrimPrefix(source, from); {
		case err != nil:
			return err
		case info.IsDir():
			return os.Mkdir(target, info.Mode().Perm())
		case info.Mode().IsRegular() && info.Size() < 1<<20:
			content, err := os.ReadFile(source)
			return errors.Join(err, os.WriteFile(target, content, info.Mode().Perm()))
		default:
			return os.Link(source, target)
		}
	})
}

// start runs a program as the machine's root. The channel is closed when it has ended.
func (m *machine) start(prepare func(*exec.Cmd), args ...string) (*exec.Cmd, <-chan struct{}, error) {
	cmd := exec.Command("bwrap", append([]string{
		"--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--die-with-parent", "--new-session", "--cap-add", "ALL",
		"--bind", m.root, "/", "--ro-bind", "/usr", "/usr", "--ro-bind-try", "/etc/alternatives", "/etc/alternatives",
		"--proc", "/proc", "--dev", "/dev", "--chdir", "/",
	}, args...)...)
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin", "HOME=/root", PlatformVariable + "=/etc/ssl/certs/adc-egress-proxy-ca.crt"}
	// Users other than root are each machine's own, since the kernel counts processes by user.
	users := []syscall.SysProcIDMap{{Size: 1}, {ContainerID: 1, HostID: m.firstUser, Size: usersEach - 1}}
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER, UidMappings: users, GidMappings: users, GidMappingsEnableSetgroups: true}
	prepare(cmd)
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := cmd.Start(); err != nil {
		return nil, nil, err
	}
	if m.processes == nil {
		m.processes = map[*exec.Cmd]chan struct{}{}
	}
	ended := make(chan struct{})
	m.processes[cmd] = ended
	go func() { _ = cmd.Wait(); close(ended) }()
	return cmd, ended, nil
}

func (m *machine) powerOff() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for cmd, ended := range m.processes {
		_ = cmd.Process.Kill()
		<-ended
	}
}

// Processes counts the commands that still run, on all machines.
func (s *Server) Processes() (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.machines {
		m.mu.Lock()
		for _, ended := range m.processes {
			select {
			case <-ended:
			default:
				count++
			}
		}
		m.mu.Unlock()
	}
	return count
}

func (s *Server) execute(w http.ResponseWriter, r *http.Request, m *machine) error {
	var asked struct {
		Command string `json:"command"`
		Dir     string `json:"workingDirectory"`
	}
	if err := decode(r, &asked); err != nil {
		return err
	}
	var stdout, stderr bytes.Buffer
	began := time.Now()
	cmd, ended, err := m.start(func(cmd *exec.Cmd) {
		cmd.Stdout = &stdout
		cmd.Stderr = &stderr
	}, "--chdir", asked.Dir, "sh", "-c", asked.Command)
	if err != nil {
		return err
	}
	<-ended
	return reply(w, struct {
		ExitCode int    `json:"exitCode"`
		Stdout   string `json:"stdout"`
		Stderr   string `json:"stderr"`
		Took     int64  `json:"executionTimeMs"`
	}{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String(), time.Since(began).Milliseconds()})
}

func (s *Server) write(w http.ResponseWriter, r *http.Request, m *machine) error {
	if kind := r.Header.Get("Content-Type"); kind != "application/octet-stream" {
		return fmt.Errorf("the body is %q", kind)
	}
	content, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxUploadBytes))
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(m.root)
	if err != nil {
		return err
	}
	defer root.Close()
	name := strings.TrimPrefix(r.URL.Query().Get("path"), "/")
	if r.URL.Query().Get("createDirs") == "true" {
		err = root.MkdirAll(path.Dir(name), 0o755)
	}
	if err := errors.Join(err, root.WriteFile(name, content, 0o644)); err != nil {
		return err
	}
	return reply(w, json.RawMessage(fmt.Sprintf(`{"success": true, "bytesWritten": %d}`, len(content))))
}

type message struct {
	Type  string `json:"type"`
	Data  []byte `json:"data,omitempty"`
	Start *struct {
		Command     string            `json:"command"`
		Environment map[string]string `json:"environment"`
		TTY         bool              `json:"tty"`
		Stdin       bool              `json:"stdin"`
		Height      int               `json:"height"`
		Width       int               `json:"width"`
	} `json:"start,omitempty"`
}

// output sends what a process prints. Once the connection has gone it drops it, and the process notices nothing.
type output struct {
	conn *websocket.Conn
	kind string
}

func (o output) Write(p []byte) (int, error) {
	text, err := json.Marshal(message{Type: o.kind, Data: p})
	_ = o.conn.Write(context.Background(), websocket.MessageText, text)
	return len(p), err
}

// DropStreams cuts every WebSocket, with no closing message.
func (s *Server) DropStreams() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, drop := range s.streams {
		drop()
	}
}

func (s *Server) stream(w http.ResponseWriter, r *http.Request, m *machine) error {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return err
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(maxMessageBytes)
	look(s, func() bool { s.streams[len(s.streams)] = func() { _ = conn.CloseNow() }; return true })
	if err := s.relay(conn, m); err != nil {
		s.t.Errorf("Azure would close exec/stream: %v", err)
	}
	return nil
}

// receive returns the zero message once the connection has gone.
func receive(conn *websocket.Conn, kind string) (m message, err error) {
	frame, text, err := conn.Read(context.Background())
	if errors.Is(err, websocket.ErrMessageTooBig) {
		return m, err
	} else if err != nil {
		return m, nil //nolint:nilerr // a client may hang up
	}
	if err := decodeStrictly(bytes.NewReader(text), &m); err != nil || frame != websocket.MessageText || m.Type != kind {
		return m, fmt.Errorf("%.100q is not a text message of type %s: %w", text, kind, err)
	}
	return m, nil
}

// relay takes the command for one program with no arguments, which is the narrower reading.
func (s *Server) relay(conn *websocket.Conn, m *machine) error {
	first, err := receive(conn, "start")
	if err != nil || first.Type == "" {
		return err
	}
	if first.Start == nil || first.Start.TTY || !first.Start.Stdin {
		return errors.New("a byte stream needs stdin and no terminal")
	}
	var input io.WriteCloser
	cmd, ended, err := m.start(func(cmd *exec.Cmd) {
		input, _ = cmd.StdinPipe() // if it fails, so does the start
		cmd.Stdout = output{conn, "stdout"}
		cmd.Stderr = output{conn, "stderr"}
	}, first.Start.Command)
	if err != nil {
		return err
	}
	go func() {
		<-ended
		_ = conn.Write(context.Background(), websocket.MessageText, fmt.Appendf(nil, `{"type": "exit_code", "exitCode": %d}`, cmd.ProcessState.ExitCode()))
		_ = conn.Close(websocket.StatusNormalClosure, "")
	}()
	for {
		next, err := receive(conn, "stdin")
		if err != nil || next.Type == "" {
			if s.quirks.EndsInput {
				_ = input.Close()
			}
			return err
		}
		_, _ = input.Write(next.Data) // the process may have ended
	}
}
