// Package launch helps a backend to get the guest running on another machine: it tells whether this build of Errand can
// run there, reads it for copying, and quotes commands for that machine's shell.
package launch

import (
	"cmp"
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// Program is a Linux build of Errand on this machine.
type Program struct {
	// Digest is the SHA-256 of the file, in hex.
	Digest string
	Size   int64
	// Static is false for one that needs the C library of this machine.
	Static  bool
	machine elf.Machine
	// file stays open, so that an upgrade that replaces it does not change what this server sends.
	file *os.File
}

// Open opens a program, by default this one. It fails for one that is not for Linux.
func Open(path string) (*Program, error) {
	self, _ := os.Executable() // if that fails, so does the next call
	file, err := os.Open(cmp.Or(path, self))
	if err != nil {
		return nil, err
	}
	p, hash := &Program{file: file}, sha256.New()
	header, err := elf.NewFile(file)
	if err == nil {
		p.Size, err = io.Copy(hash, file)
	}
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s is not a Linux program: %w", file.Name(), err)
	}
	p.Digest = hex.EncodeToString(hash.Sum(nil))
	p.machine = header.Machine
	p.Static = !slices.ContainsFunc(header.Progs, func(part *elf.Prog) bool { return part.Type == elf.PT_INTERP })
	return p, nil
}

// RunsOn takes an architecture as Go or uname names it.
func (p *Program) RunsOn(architecture string) bool {
	machines := map[string]elf.Machine{
		"amd64": elf.EM_X86_64, "x86_64": elf.EM_X86_64, "arm64": elf.EM_AARCH64, "aarch64": elf.EM_AARCH64,
	}
	return machines[architecture] == p.machine
}

// Content returns a new reader of the whole file.
func (p *Program) Content() io.Reader { return io.NewSectionReader(p.file, 0, p.Size) }

// Quote makes a command for the other machine's shell, which then takes each word as it is.
func Quote(words ...string) string {
	for i, word := range words {
		words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(words, " ")
}
