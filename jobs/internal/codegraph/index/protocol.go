package index

import (
	"path"

	"github.com/errand-bot/errand/jobs/internal/codegraph/graph"
)

// Command is the hidden subcommand of Errand that works on an index, inside a sandbox. One of the verbs follows it.
const Command = "code-graph"

// The verbs.
const (
	// Seed adds the saved index on standard input to the sandbox's own.
	Seed = "seed"
	// Build indexes a commit that is not in the sandbox. It reads a [Repo] as one line of JSON. Then it writes ids,
	// one on a line, and reads those files as `git cat-file --batch` gives them.
	Build = "build"
	// Dump writes the sandbox's index.
	Dump = "dump"
	// Ask reads a [Request] as JSON, brings the index up to date with the checkouts, and writes the answer.
	Ask = "ask"
)

// Request is a question about some checkouts. Paths in the first are given without its folder.
type Request struct {
	graph.Question
	Checkouts []Checkout
}

// Checkout is a repository in the sandbox.
type Checkout struct{ Name, Dir string }

// IsSource reports whether an index depends on a file.
func IsSource(name string) bool { return graph.LanguageOf(name) != "" || path.Base(name) == "go.mod" }
