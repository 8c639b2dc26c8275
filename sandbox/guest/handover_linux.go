package guest

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Some platforms copy all that process 1 prints into their logs. There the stream is that of a second process, which
// the backend executes in the sandbox, and which passes its descriptors on before any command can run.

// handoverTimeout also ends a sandbox whose server died before it could connect.
const handoverTimeout = 2 * time.Minute

var handoverAddress = &net.UnixAddr{Net: "unix", Name: "@errand-guest"}

// connector is the ID of the process that handed the stream over, or 0. The platform ends the stream when it exits.
var connector atomic.Int64

func serveWhenConnected(args []string) error {
	o := options{stream: awaitStream}
	if len(args) > 0 {
		// Anything but an address would fail to connect, and so pass for a closed network.
		address, err := netip.ParseAddrPort(net.JoinHostPort(args[0], args[len(args)-1]))
		if err != nil {
			return fmt.Errorf("the platform gave no address to probe its network with: %w", err)
		}
		o.neighbour = address.String()
	}
	return serve(o)
}

// toConnector is global so that the garbage collector never closes it, which would end the connector and the stream.
var toConnector *net.UnixConn

func awaitStream() (io.ReadWriteCloser, error) {
	listener, err := net.ListenUnix("unix", handoverAddress)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	_ = listener.SetDeadline(time.Now().Add(handoverTimeout)) // fails only once it is closed
	if toConnector, err = listener.AcceptUnix(); err != nil {
		return nil, fmt.Errorf("wait for the server: %w", err)
	}
	text, control := make([]byte, 32), make([]byte, unix.CmsgSpace(2*4))
	n, controlSize, _, _, err := toConnector.ReadMsgUnix(text, control)
	if err != nil {
		return nil, fmt.Errorf("receive the stream: %w", err)
	}
	var fds []int
	if messages, _ := unix.ParseSocketControlMessage(control[:controlSize]); len(messages) == 1 {
		fds, _ = unix.ParseUnixRights(&messages[0])
	}
	pid, err := strconv.ParseInt(string(text[:n]), 10, 32)
	if err != nil || len(fds) != 2 {
		return nil, errors.New("what connected did not hand over a stream")
	}
	connector.Store(pid)
	return streamOf(fds[0], fds[1])
}

func connect() error {
	runtime.GOMAXPROCS(1)
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("turn off dumping: %w", err)
	}
	if err := ignoreSignals(); err != nil {
		return err
	}
	conn, err := net.DialUnix("unix", nil, handoverAddress)
	for deadline := time.Now().Add(handoverTimeout); err != nil && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
		conn, err = net.DialUnix("unix", nil, handoverAddress)
	}
	if err != nil {
		return fmt.Errorf("no guest is waiting: %w", err)
	}
	defer conn.Close()
	if _, _, err := conn.WriteMsgUnix([]byte(strconv.Itoa(os.Getpid())), unix.UnixRights(0, 1), nil); err != nil {
		return fmt.Errorf("hand over the stream: %w", err)
	}
	_, _ = conn.Read(make([]byte, 1)) // until the guest ends
	return nil
}

// connectorThreads is 0 if there is no connector.
func connectorThreads() int {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", connector.Load()))
	return len(threads)
}

// killCommands ends every process but the guest and the connector.
func killCommands() {
	spared := int(connector.Load())
	if spared == 0 {
		signalAll(unix.SIGKILL)
		return
	}
	signalAll(unix.SIGSTOP) // so that none forks while they are listed
	for _, pid := range processes() {
		if pid != 1 && pid != spared {
			_ = unix.Kill(pid, unix.SIGKILL) // it may have ended
		}
	}
	signalAll(unix.SIGCONT)
}
