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
	"github.com/errand-bot/errand/jobs/yamlfile"
)

// MaxFileSize is the most that a repository's file may hold, in bytes, unless the ceiling says otherwise.
const MaxFileSize = 256 << 10

const (
	fileName          = ".github/errand.yml"
	alternateFileName = ".github/errand.yaml"
)

// Load reads the policy from the tree of a commit, and detects the set-up and commands that it leaves out. Each mistake
// in the file is an *Error, and they come joined: a broken file is never replaced by defaults.
func Load(tree fs.FS, ceiling Ceiling, ecosystems Ecosystems) (*Policy, error) {
	name, data, err := readPolicyFile(tree, ceiling.fileBytes())
	if err != nil {
		return nil, err
	}
	p, err := Parse(name, data, ceiling, ecosystems)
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
func Check(path string, data []byte, ceiling Ceiling, ecosystems Ecosystems) (*Policy, error) {
	p, err := Parse(path, data, ceiling, ecosystems)
	if err != nil {
		return nil, err
	}
	if full, err := filepath.Abs(path); err == nil && filepath.Base(filepath.Dir(full)) == ".github" {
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
	if limit := ceiling.fileBytes(); int64(len(data)) > limit {
		return nil, &Error{
			File: name, Problem: fmt.Sprintf("the file is over %d KB (limits.config_size)", limit>>10),
			Fix: "move long scripts into files of their own",
		}
	}
	root, broken := yamlfile.ParseAll(data)
	p := defaults(name, ceiling, ecosystems)
	d := decoder{ceiling: ceiling, ecosystems: ecosystems}
	for _, mistake := range broken {
		d.fail(mistake.Line, mistake.Problem, mistake.Fix)
	}
	d.policy(root, p)
	if len(d.mistakes) > 0 {
		return nil, joinMistakes(name, d.mistakes)
	}
	return p, nil
}

func defaults(name string, ceiling Ceiling, ecosystems Ecosystems) *Policy {
	return &Policy{
		Version:         Version,
		File:            name,
		QuestionTimeout: ceiling.QuestionTimeout,
		OnTimeout:       OnTimeoutAssume,
		TestFiles:       slices.Clone(ecosystems.TestFiles),
		Agent:           Agent{Egress: closed(), Shell: ceiling.Shell},
		Gates:           ceiling.Gates,
		ProtectedPaths:  nilIfEmpty(slices.Clone(ceiling.ProtectedPaths)),
		AllowedPaths:    nilIfEmpty(slices.Clone(ceiling.AllowedPaths)),
	}
}

// readPolicyFile returns no name when the repository has no file.
func readPolicyFile(tree fs.FS, limit int64) (name string, data []byte, err error) {
	for _, candidate := range []string{fileName, alternateFileName} {
		content, err := readUpTo(tree, candidate, limit+1)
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

func (c Ceiling) fileBytes() int64 { return cmp.Or(c.FileBytes, MaxFileSize) }
