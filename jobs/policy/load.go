package policy

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/errand-bot/errand/jobs/ci"
)

// MaxFileSize is the most that a repository's file may hold, in bytes, unless the ceiling says otherwise.
const MaxFileSize = 256 << 10

const (
	fileName          = ".github/errand.yml"
	alternateFileName = ".github/errand.yaml"
)

// Load reads the policy from the tree of a commit, and detects the set-up and commands that it leaves out. Each mistake
// in the file is an *Error, and they come joined: a broken file is never replaced by defaults. Shared is
// the organisation's file, or zero.
func Load(tree fs.FS, shared File, ceiling Ceiling, ecosystems Ecosystems) (*Policy, error) {
	own, err := readFile(tree, FileNames(), ceiling)
	if err != nil {
		return nil, err
	}
	p, err := ParseOver(own, shared, ceiling, ecosystems)
	if err != nil {
		return nil, err
	}
	if p.IsProtected(ci.WorkflowFolder + "/ci.yml") {
		p.ProtectedPaths = append(p.ProtectedPaths, ci.Included(tree)...)
	}
	return p.completeFrom(tree, ceiling, ecosystems)
}

// Check reads a repository's file from disk. If it stands in a .github folder, what it leaves out is detected from
// the files around that, as a job would.
func Check(own, shared File, ceiling Ceiling, ecosystems Ecosystems) (*Policy, error) {
	p, err := ParseOver(own, shared, ceiling, ecosystems)
	if err != nil {
		return nil, err
	} else if len(p.Refused) > 0 {
		return nil, p.RefusedError()
	}
	if full, err := filepath.Abs(own.Name); err == nil && filepath.Base(filepath.Dir(full)) == ".github" {
		return p.completeFrom(os.DirFS(filepath.Dir(filepath.Dir(full))), ceiling, ecosystems)
	}
	return p, nil
}

func (p *Policy) completeFrom(tree fs.FS, ceiling Ceiling, ecosystems Ecosystems) (*Policy, error) {
	if err := ecosystems.detect(p, tree, ceiling); err != nil {
		return nil, err
	}
	// An empty list has done its work of turning detection off, and would not survive being stored.
	p.Setup = nilIfEmpty(p.Setup)
	p.Services = nilIfEmpty(p.Services)
	p.Commands = nilIfEmpty(p.Commands)
	if err := p.addPins(tree, ecosystems); err != nil {
		return nil, err
	}
	return p, nil
}

// Parse reads the content of a repository's file, which name stands for in errors. It detects nothing: Setup and
// Commands are nil when the file leaves them out.
func Parse(name string, data []byte, ceiling Ceiling, ecosystems Ecosystems) (*Policy, error) {
	return ParseOver(File{Name: name, Content: data}, File{}, ceiling, ecosystems)
}

func defaults(name string, ceiling Ceiling, ecosystems Ecosystems) *Policy {
	return &Policy{
		Version:             Version,
		File:                name,
		QuestionTimeout:     ceiling.QuestionTimeout,
		OnTimeout:           OnTimeoutAssume,
		TestFiles:           slices.Clone(ecosystems.TestFiles),
		Agent:               Agent{Egress: closed(), Shell: ceiling.Shell},
		Gates:               ceiling.Gates,
		MaxOpenPullRequests: defaultMaxOpen,
		ProtectedPaths:      nilIfEmpty(slices.Clone(ceiling.ProtectedPaths)),
		AllowedPaths:        nilIfEmpty(slices.Clone(ceiling.AllowedPaths)),
	}
}

// readFile returns the one file of some names that a tree has, or zero.
func readFile(tree fs.FS, names []string, ceiling Ceiling) (found File, _ error) {
	for _, candidate := range names {
		content, err := readUpTo(tree, candidate, ceiling.fileBytes()+1)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return File{}, fmt.Errorf("read %s: %w", candidate, err)
		case found.Name != "":
			return File{}, &Error{File: found.Name, Problem: candidate + " exists as well", Fix: "keep only one of the two"}
		default:
			found = File{Name: candidate, Content: content}
		}
	}
	return found, nil
}

func readUpTo(tree fs.FS, name string, limit int64) ([]byte, error) {
	file, err := tree.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

func nilIfEmpty[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return list
}

func (c Ceiling) fileBytes() int64 { return cmp.Or(c.FileBytes, MaxFileSize) }
