package guest

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/wire"
)

// openTerminal returns the guest's end of a new pseudo-terminal, once for writing and once for reading, and the
// command's end. The caller closes the guest's ends, also after an error.
func openTerminal(window wire.Window) (ours []*os.File, theirs int, err error) {
	defer func() {
		if err != nil {
			err = refuse(sandbox.CodeUnsupported, "this sandbox has no terminals: %w", err)
		}
	}()
	master, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, err
	}
	ours = append(ours, os.NewFile(uintptr(master), "terminal"))
	second, err := unix.FcntlInt(uintptr(master), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return ours, 0, err
	}
	ours = append(ours, os.NewFile(uintptr(second), "terminal"))
	if err := unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0); err != nil {
		return ours, 0, err
	}
	number, err := unix.IoctlGetUint32(master, unix.TIOCGPTN)
	if err != nil {
		return ours, 0, err
	}
	resize(ours[1], window)
	theirs, err = unix.Open(fmt.Sprint("/dev/pts/", number), unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	return ours, theirs, err
}

// resize does nothing to a pipe, or to a terminal that has been closed.
func resize(terminal *os.File, window wire.Window) {
	if raw, err := terminal.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: window.Rows, Col: window.Columns})
		})
	}
}
