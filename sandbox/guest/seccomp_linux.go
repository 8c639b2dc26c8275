package guest

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// refusedCalls reach parts of the kernel that builds do not need, or into other processes.
var refusedCalls = []uint32{
	unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PIDFD_GETFD, unix.SYS_KCMP,
	unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_KEYCTL,
	unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG, unix.SYS_FANOTIFY_INIT,
	unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER,
	unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_SETNS, unix.SYS_OPEN_BY_HANDLE_AT,
	unix.SYS_OPEN_TREE, unix.SYS_MOVE_MOUNT, unix.SYS_FSOPEN, unix.SYS_FSMOUNT, unix.SYS_FSPICK, unix.SYS_MOUNT_SETATTR,
	unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE, unix.SYS_KEXEC_LOAD,
	unix.SYS_REBOOT, unix.SYS_SWAPON, unix.SYS_SWAPOFF, unix.SYS_ACCT, unix.SYS_QUOTACTL,
}

// These ioctls swap the contents of two files for a defragmenter, and leave their change times alone. A spare worktree
// would pass for untouched afterwards. Each is given by its type and number, without the size of its argument.
const (
	ext4MoveExtents = 'f'<<8 | 15
	xfsSwapExtents  = 'X'<<8 | 109
)

var auditArch = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

// Offsets in the kernel's seccomp_data. Both architectures are little-endian, so an argument starts with its low half.
const (
	offsetCall = 0
	offsetArch = 4
	offsetArg0 = 16
	offsetArg1 = 24
	offsetArg2 = 32

	firstX32Call = 0x40000000
)

type instruction = unix.SockFilter

func load(offset uint32) instruction {
	return instruction{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

// skip passes over so many instructions, according to a test of the loaded value.
func skip(test uint16, value uint32, ifTrue, ifFalse uint8) instruction {
	return instruction{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: ifTrue, Jf: ifFalse}
}

func verdict(action uint32) instruction {
	return instruction{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

func errno(e unix.Errno) instruction { return verdict(unix.SECCOMP_RET_ERRNO | uint32(e)) }

func filter(arch uint32) []instruction {
	allow, deny := verdict(unix.SECCOMP_RET_ALLOW), errno(unix.EPERM)
	// Another architecture numbers its calls differently, and would slip past every rule below.
	program := []instruction{
		load(offsetArch), skip(unix.BPF_JEQ, arch, 1, 0), verdict(unix.SECCOMP_RET_KILL_PROCESS),
		load(offsetCall), skip(unix.BPF_JGE, firstX32Call, 0, 1), deny,
	}
	rule := func(call uint32, body ...instruction) {
		program = append(append(program, skip(unix.BPF_JEQ, call, 0, uint8(len(body)))), body...)
	}
	for _, call := range refusedCalls {
		rule(call, deny)
	}
	// No nested user namespace. The flags of clone3 are out of a filter's sight; on ENOSYS libc falls back to clone.
	rule(unix.SYS_CLONE3, errno(unix.ENOSYS))
	for _, call := range []uint32{unix.SYS_CLONE, unix.SYS_UNSHARE} {
		rule(call, load(offsetArg0), skip(unix.BPF_JSET, unix.CLONE_NEWUSER, 0, 1), deny, allow)
	}
	// Other families, such as AF_VSOCK, are not confined by a network namespace.
	for _, call := range []uint32{unix.SYS_SOCKET, unix.SYS_SOCKETPAIR} {
		rule(call, load(offsetArg0),
			skip(unix.BPF_JEQ, unix.AF_UNIX, 4, 0), skip(unix.BPF_JEQ, unix.AF_INET, 3, 0),
			skip(unix.BPF_JEQ, unix.AF_INET6, 2, 0), skip(unix.BPF_JEQ, unix.AF_NETLINK, 1, 0),
			errno(unix.EAFNOSUPPORT), allow)
	}
	typeAndNumber := instruction{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: 0xffff}
	rule(unix.SYS_IOCTL, load(offsetArg1), typeAndNumber,
		skip(unix.BPF_JEQ, ext4MoveExtents, 1, 0), skip(unix.BPF_JEQ, xfsSwapExtents, 0, 1), deny, allow)
	// A process may set only its own limits: lowering the guest's would kill it.
	rule(unix.SYS_PRLIMIT64,
		load(offsetArg0), skip(unix.BPF_JEQ, 0, 5, 0),
		load(offsetArg2), skip(unix.BPF_JEQ, 0, 0, 2),
		load(offsetArg2+4), skip(unix.BPF_JEQ, 0, 1, 0),
		deny, allow)
	return append(program, allow)
}

// loadSeccomp sets no-new-privileges and the filter on every thread, and so on every command.
func loadSeccomp() error {
	arch, ok := auditArch[runtime.GOARCH]
	if !ok {
		return fmt.Errorf("there is no seccomp filter for %s: use amd64 or arm64", runtime.GOARCH)
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("set no-new-privileges: %w", err)
	}
	instructions := filter(arch)
	program := unix.SockFprog{Len: uint16(len(instructions)), Filter: &instructions[0]}
	thread, _, e := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC,
		uintptr(unsafe.Pointer(&program)))
	if e != 0 {
		return fmt.Errorf("load the seccomp filter: %w", e)
	}
	if thread != 0 {
		return fmt.Errorf("load the seccomp filter: thread %d did not take it", thread)
	}
	return nil
}
