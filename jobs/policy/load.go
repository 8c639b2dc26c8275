package policy

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
)

// MaxFileSize is the most that a repository's file may hold, in bytes.
const MaxFileSize = 256 << 10

const (
	fileName          = ".github/errand.yml"
	alternateFileName = ".github/errand.yaml"
)

// Load reads the policy from the tree of a commit, and detects the set-up and commands that it leaves out. A mistake
// in the file is an *Error: a broken file is never replaced by defaults.
func Load(tree fs.FS, ceiling Ceiling) (*Policy, error) {
	name, data, err := readPolicyFile(tree)
	if err != nil {
		return nil, err
	}
	p, err := Parse(name, data, ceiling)
	if err != nil {
		return nil, err
	}
	if p.Setup == nil || p.Commands == nil {
		setup, commands, err := detect(tree, ceiling)
		if err != nil {
			return nil, fmt.Errorf("detect the repository's commands: %w", err)
		}
		if p.Setup == nil {
			p.Setup = setup
		}
		if p.Commands == nil {
			p.Commands = commands
		}
	}
	// An empty list has done its work of turning detection off, and would not survive being stored.
	p.Setup, p.Commands = nilIfEmpty(p.Setup), nilIfEmpty(p.Commands)
	return p, nil
}

// Parse reads the content of a repository's file, which name stands for in errors. It detects nothing: Setup and
// Commands are nil when the file leaves them out.
func Parse(name string, data []byte, ceiling Ceiling) (*Policy, error) {
	root, problem := readDocument(data)
	p := defaults(name, ceiling)
	if problem == nil {
		d := decoder{ceiling: ceiling}
		d.policy(root, p)
		problem = d.problem
	}
	if problem != nil {
		problem.File = name
		return nil, problem
	}
	return p, nil
}

func defaults(name string, ceiling Ceiling) *Policy {
	return &Policy{
		Version:         Version,
		File:            name,
		QuestionTimeout: ceiling.QuestionTimeout,
		OnTimeout:       OnTimeoutAssume,
		TestFiles:       defaultTestFiles(),
		Agent:           Agent{Egress: closed(), Shell: ceiling.Shell},
		Gates:           ceiling.Gates,
		ProtectedPaths:  nilIfEmpty(slices.Clone(ceiling.ProtectedPaths)),
		AllowedPaths:    nilIfEmpty(slices.Clone(ceiling.AllowedPaths)),
	}
}

func defaultTestFiles() []string {
	return []string{
		"**/{test,tests,__tests__,testdata,__snapshots__,snapshots,__mocks__}/*",
		"**/*_test.go",
		"**/*{.,_,-}{test,spec}.{js,jsx,cjs,mjs,ts,tsx,cts,mts}",
		"**/{test,test-*}.{js,cjs,mjs,ts,cts,mts}",
		"**/*.snap",
		"**/{test_*,*_test,tests,conftest}.py",
		"**/{tests,*_test,*_tests}.rs",
		"**/*{Test,Tests,IT}.{java,kt}",
		"**/{test_*,*_test,*_spec}.rb",
		"**/spec/**/*.rb",
		"**/{test,test_*,test-*,*_test,*-test,*.test}.{sh,bash}",
		"**/*.bats",
	}
}

// readPolicyFile returns no name when the repository has no file.
func readPolicyFile(tree fs.FS) (name string, data []byte, err error) {
	for _, candidate := range []string{fileName, alternateFileName} {
		content, err := readUpTo(tree, candidate, MaxFileSize+1)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return "", nil, fmt.Errorf("read %s: %w", candidate, err)
		case name != "":
			return "", nil, &Error{File: name, Problem: candidate + " exists as well", Fix: "keep only one of the two"}
		default:
			name, data = candidate, content
		}
	}
	return name, data, nil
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
