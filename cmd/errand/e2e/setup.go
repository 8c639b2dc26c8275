package e2e

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/require"
)

// Setup is a running `errand setup`.
//
// A browser that opens URL gets through by clicking #continue, #register and the stand-in's #create-app. The last
// page has the link #install.
type Setup struct {
	URL   string
	Stdin io.WriteCloser

	world  *World
	cmd    *exec.Cmd
	output *serverLog
	exited chan struct{}
}

var setupAt = regexp.MustCompile(`(http://\S+token=\w+|data:text/html\S+)\n`)

// Setup removes the operator's files from a world that is Stopped, and starts `errand setup` with flags that name the
// world's GitHub and model. Later flags win. With no --public-url the result polls, so give the world Poll.
func (w *World) Setup(flags ...string) *Setup {
	w.T.Helper()
	for _, name := range []string{"errand.yml", "app.pem", "webhook-secret", "client-secret"} {
		require.NoError(w.T, os.RemoveAll(filepath.Join(w.Dir, name)))
	}
	return w.SetupAgain(flags...)
}

// SetupArgs is the command line of a set-up that can reach nothing but the world.
func (w *World) SetupArgs(flags ...string) []string {
	return append([]string{
		"setup", "--github-url", w.GitHub.WebURL(), "--github-api-url", w.GitHub.APIURL(), "--listen", "127.0.0.1:0",
		"--model-url", w.modelURL, "--model-key-env", modelKeyVariable,
	}, flags...)
}

// SetupAgain is Setup with the operator's files left in place.
func (w *World) SetupAgain(flags ...string) *Setup {
	w.T.Helper()
	s := &Setup{world: w, cmd: w.Command(w.SetupArgs(flags...)...), output: &serverLog{told: true}, exited: make(chan struct{})}
	s.cmd.Stdout = s.output
	s.cmd.Stderr = s.output
	var err error
	s.Stdin, err = s.cmd.StdinPipe()
	require.NoError(w.T, err)
	require.NoError(w.T, s.cmd.Start())
	go func() {
		_ = s.cmd.Wait()
		close(s.exited)
	}()
	w.T.Cleanup(func() { _ = s.cmd.Process.Kill(); <-s.exited })
	w.Await("set-up's address", func() bool {
		select {
		case <-s.exited:
			require.FailNow(w.T, "set-up did not start", s.Output())
		default:
		}
		return setupAt.MatchString(s.Output())
	})
	s.URL = setupAt.FindStringSubmatch(s.Output())[1]
	return s
}

// Output is all that set-up has printed.
func (s *Setup) Output() string { return s.output.String() }

// Wait returns once set-up has ended, which it must do with exit status 0. The world can then be started.
func (s *Setup) Wait() {
	s.world.T.Helper()
	select {
	case <-s.exited:
	case <-time.After(WaitLimit):
		require.FailNow(s.world.T, "set-up did not end", s.Output())
	}
	require.Zero(s.world.T, s.cmd.ProcessState.ExitCode(), s.Output())
}

// Amend merges settings, such as "github: {poll_interval: 1s}", into the operator's file as it stands.
func (w *World) Amend(settings string) {
	w.T.Helper()
	content, err := os.ReadFile(w.ConfigFile)
	require.NoError(w.T, err)
	var file, extra yamlMap
	require.NoError(w.T, yaml.Unmarshal(content, &file))
	require.NoError(w.T, yaml.Unmarshal([]byte(settings), &extra))
	merge(file, extra)
	content, err = yaml.Marshal(file)
	require.NoError(w.T, err)
	require.NoError(w.T, os.WriteFile(w.ConfigFile, content, 0o600))
}
