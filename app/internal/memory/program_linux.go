package memory

import (
	"fmt"
	"os"
	"reflect"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapProgram lets go of the pages of the program's file. They stay in the kernel's cache, from which they come
// back when they are next used. It is only ever a saving, so a failure is passed over.
func unmapProgram() {
	smaps, _ := os.ReadFile("/proc/self/smaps")
	for _, m := range unchanged(string(smaps), reflect.ValueOf(unmapProgram).Pointer()) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED)
	}
}

type mapping struct {
	start, end   uintptr
	access, file string
	// written is set if a loader or a debugger has changed a page of it. That change would be lost.
	written bool
}

// unchanged returns the read-only mappings of the file that holds some code, if they are as the file has them.
func unchanged(smaps string, code uintptr) (found []mapping) {
	var (
		all     []mapping
		program string
	)
	for line := range strings.Lines(smaps) {
		switch fields := strings.Fields(line); {
		case len(fields) >= 5 && !strings.HasSuffix(fields[0], ":"):
			m := mapping{access: fields[1], file: fields[3] + " " + fields[4]} // its device and inode
			if _, err := fmt.Sscanf(fields[0], "%x-%x", &m.start, &m.end); err != nil {
				return nil
			}
			if m.start <= code && code < m.end && fields[4] != "0" {
				program = m.file
			}
			all = append(all, m)
		case len(fields) > 1 && len(all) > 0 && (fields[0] == "Anonymous:" || fields[0] == "Swap:") && fields[1] != "0":
			all[len(all)-1].written = true
		}
	}
	for _, m := range all {
		if m.file == program && !m.written && !strings.Contains(m.access, "w") {
			found = append(found, m)
		}
	}
	return found
}
