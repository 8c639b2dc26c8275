package guest

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

func TestFilter(t *testing.T) {
	const native, foreign = unix.AUDIT_ARCH_X86_64, unix.AUDIT_ARCH_I386
	const allowed, refused = unix.SECCOMP_RET_ALLOW, unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	var program []bpf.Instruction
	for _, i := range filter(native) {
		program = append(program, bpf.RawInstruction{Op: i.Code, Jt: i.Jt, Jf: i.Jf, K: i.K}.Disassemble())
	}
	machine, err := bpf.NewVM(program)
	require.NoError(t, err)

	// The machine loads big-endian words, where the kernel loads native ones.
	judge := func(words map[int]uint32) uint32 {
		data := make([]byte, 64)
		for offset, word := range words {
			binary.BigEndian.PutUint32(data[offset:], word)
		}
		verdict, err := machine.Run(data)
		require.NoError(t, err)
		return uint32(verdict)
	}

	for name, test := range map[string]struct {
		arch, call uint32
		arg0, arg2 uint64
		want       uint32
	}{
		"an ordinary call":       {native, unix.SYS_READ, 0, 0, allowed},
		"another architecture":   {foreign, unix.SYS_READ, 0, 0, unix.SECCOMP_RET_KILL_PROCESS},
		"x32":                    {native, firstX32Call | unix.SYS_READ, 0, 0, refused},
		"ptrace":                 {native, unix.SYS_PTRACE, 0, 0, refused},
		"io_uring":               {native, unix.SYS_IO_URING_SETUP, 0, 0, refused},
		"a thread":               {native, unix.SYS_CLONE, unix.CLONE_THREAD, 0, allowed},
		"clone a user namespace": {native, unix.SYS_CLONE, unix.CLONE_NEWUSER | unix.CLONE_VM, 0, refused},
		"unshare one":            {native, unix.SYS_UNSHARE, unix.CLONE_NEWUSER, 0, refused},
		"clone3":                 {native, unix.SYS_CLONE3, 0, 0, unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		"a unix socket":          {native, unix.SYS_SOCKET, unix.AF_UNIX, 0, allowed},
		"a netlink socket":       {native, unix.SYS_SOCKET, unix.AF_NETLINK, 0, allowed},
		"a vsock":                {native, unix.SYS_SOCKET, unix.AF_VSOCK, 0, unix.SECCOMP_RET_ERRNO | uint32(unix.EAFNOSUPPORT)},
		"set its own limit":      {native, unix.SYS_PRLIMIT64, 0, 8, allowed},
		"read another's limit":   {native, unix.SYS_PRLIMIT64, 1, 0, allowed},
		"set another's limit":    {native, unix.SYS_PRLIMIT64, 1, 8, refused},
		"from a high address":    {native, unix.SYS_PRLIMIT64, 1, 1 << 32, refused},
	} {
		assert.Equal(t, test.want, judge(map[int]uint32{
			offsetCall: test.call, offsetArch: test.arch, offsetArg0: uint32(test.arg0),
			offsetArg2: uint32(test.arg2), offsetArg2 + 4: uint32(test.arg2 >> 32),
		}), name)
	}
	for name, test := range map[string]struct{ request, want uint32 }{
		"TCGETS":            {unix.TCGETS, allowed},
		"FS_IOC_GETFLAGS":   {unix.FS_IOC_GETFLAGS, allowed},
		"FICLONE":           {unix.FICLONE, allowed},
		"EXT4_IOC_MOVE_EXT": {0xc028660f, refused},
		"XFS_IOC_SWAPEXT":   {0xc0c0586d, refused},
	} {
		assert.Equal(t, test.want, judge(map[int]uint32{offsetCall: unix.SYS_IOCTL, offsetArch: native, offsetArg1: test.request}), name)
	}
}
