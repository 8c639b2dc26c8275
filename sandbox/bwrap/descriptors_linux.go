package bwrap

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// descriptors opens the files that start a sandbox, and collects the errors to be checked once.
type descriptors struct {
	open []*os.File
	err  error
}

// socketPair returns a pollable end for the server and a blocking one for bubblewrap. Unlike a pipe, a socket cannot
// be opened again through /proc.
func (d *descriptors) socketPair() (ours, theirs *os.File) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		d.err = errors.Join(d.err, os.NewSyscallError("socketpair", err))
		return nil, nil
	}
	d.err = errors.Join(d.err, unix.SetNonblock(ends[0], true))
	return d.add(ends[0]), d.add(ends[1])
}

func (d *descriptors) memoryFile(content string) *os.File {
	fd, err := unix.MemfdCreate("content", unix.MFD_CLOEXEC)
	if err != nil {
		d.err = errors.Join(d.err, os.NewSyscallError("memfd_create", err))
		return nil
	}
	file := d.add(fd)
	_, err = file.WriteAt([]byte(content), 0)
	d.err = errors.Join(d.err, err)
	return file
}

func (d *descriptors) add(fd int) *os.File {
	file := os.NewFile(uintptr(fd), "sandbox")
	d.open = append(d.open, file)
	return file
}

// keep spares a file from close.
func (d *descriptors) keep(file *os.File) *os.File {
	d.open = slices.DeleteFunc(d.open, func(other *os.File) bool { return other == file })
	return file
}

func (d *descriptors) close() {
	for _, file := range d.open {
		file.Close()
	}
}
