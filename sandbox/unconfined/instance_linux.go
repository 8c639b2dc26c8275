package unconfined

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/capped"
)

// exitTimeout is how long the guest may take to end its commands.
const exitTimeout = 2 * time.Minute

type instance struct {
	io.Writer
	output io.Reader
	stderr capped.Head
	close  func() error
}

func start(guest, dir string, lock *os.File) (*instance, error) {
	cmd := exec.Command(guest, "guest", "unconfined", dir)
	// This keeps the server's variables out of logs. It does not keep them from a command that looks for them.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Join(dir, "home"), "LANG=C.UTF-8"}
	// Its own session keeps a terminal's Ctrl-C from ending it before the server has saved the work.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = time.Second
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return nil, err
	}
	i := &instance{Writer: input, output: output}
	cmd.Stderr = &i.stderr
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	i.close = sync.OnceValue(func() error {
		input.Close()
		output.Close()
		defer time.AfterFunc(exitTimeout, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait() // Read has told of any failure
		return sandbox.Typed("close", release(lock))
	})
	return i, nil
}

func (i *instance) Read(p []byte) (int, error) {
	n, err := i.output.Read(p)
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("the guest ended: %s", &i.stderr)
	}
	return n, err
}

func (*instance) Held() sandbox.Held { return sandbox.Held{} }

func (i *instance) Close() error { return i.close() }
