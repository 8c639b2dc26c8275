package unconfined

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/capped"
	"github.com/errand-bot/errand/sandbox/internal/workdir"
)

// exitTimeout is how long the guest may take to end its commands.
const exitTimeout = 2 * time.Minute

type instance struct {
	io.ReadCloser
	io.WriteCloser
	guest  *exec.Cmd
	lock   *workdir.Lock
	stderr capped.Head
}

func start(guest string, lock *workdir.Lock) (*instance, error) {
	home := filepath.Join(lock.Dir, "home")
	if err := errors.Join(os.MkdirAll(filepath.Join(lock.Dir, "workspace"), 0o700), os.MkdirAll(home, 0o700)); err != nil {
		return nil, err
	}
	cmd := exec.Command(guest, "guest", "unconfined", lock.Dir)
	// This keeps the server's variables out of logs. It does not keep them from a command that looks for them.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "LANG=C.UTF-8"}
	// Its own session keeps a terminal's Ctrl-C from ending it before the server has saved the work.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = time.Second
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return nil, err
	}
	i := &instance{ReadCloser: output, WriteCloser: input, guest: cmd, lock: lock}
	cmd.Stderr = &i.stderr
	return i, cmd.Start()
}

func (*instance) Held() sandbox.Held { return sandbox.Held{} }

func (i *instance) Explain(error, bool) error { return fmt.Errorf("the guest ended: %s", &i.stderr) }

func (i *instance) Close() error {
	i.WriteCloser.Close()
	i.ReadCloser.Close()
	defer time.AfterFunc(exitTimeout, func() { _ = i.guest.Process.Kill() }).Stop()
	_ = i.guest.Wait() // Explain has told of any failure
	return sandbox.Typed("close", i.lock.Unlock())
}
