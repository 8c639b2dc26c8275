// Package textsearch finds the lines that match a pattern in a folder's files, as ripgrep does.
//
// It is a hidden subcommand that runs inside a sandbox. Errand's own program is in every sandbox, so a search is the
// same on every backend and in every image, and only the matches travel to the server.
package textsearch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sync/errgroup"
)

// Command is the subcommand's name.
const Command = "search-files"

const (
	// An answer shows at most this many matches, and ends with the one that takes it past maxShownBytes.
	maxShown      = 100
	maxShownBytes = 20_000
	maxContext    = 10
	// batch is how many files are searched before their matches are taken, which bounds the memory.
	batch = 256
)

// Query is a search. Its tags describe it to a model.
type Query struct {
	Pattern    string `json:"pattern" jsonschema:"A regular expression in RE2 syntax, for one line."`
	Path       string `json:"path,omitempty" jsonschema:"A folder or a file. By default, all of /workspace."`
	Glob       string `json:"glob,omitempty" jsonschema:"Only such files, as in *.{ts,tsx} or src/**. With ! before it, only the others."`
	IgnoreCase bool   `json:"ignore_case,omitempty"`
	Context    int    `json:"context,omitempty" jsonschema:"Lines to show around each match."`
	FilesOnly  bool   `json:"files_only,omitempty" jsonschema:"Give only the files, with their counts."`
}

// Check says what is wrong with a query, if anything is.
func (q Query) Check() error {
	if !doublestar.ValidatePattern(strings.TrimPrefix(q.Glob, "!")) {
		return fmt.Errorf("the glob %q is not valid", q.Glob)
	}
	_, err := compile(q)
	return err
}

// Answer is what a search found.
type Answer struct {
	// Text has the first matches, in the order of their paths, as PATH:LINE: TEXT. A line of context has - for :.
	Text string `json:"text"`
	// Shown counts the matches in Text, or the files if only those were asked for. Lines and Files count all.
	Shown int `json:"shown"`
	Lines int `json:"lines"`
	Files int `json:"files"`
	// Unread counts the files that are too large or could not be opened.
	Unread int `json:"unread"`
	// Foreign counts those that are not UTF-8, if the pattern has more than ASCII.
	Foreign int `json:"foreign"`
	// NoFiles is set if there was nothing to search, which does not show that the text is nowhere.
	NoFiles bool `json:"no_files"`
}

// Main takes the folder or file to search as its argument and a [Query] on standard input, and writes an [Answer].
func Main(args []string) int {
	var q Query
	if len(args) != 1 || json.NewDecoder(os.Stdin).Decode(&q) != nil {
		fmt.Fprintf(os.Stderr, "errand %s: only Errand starts this command, inside a sandbox\n", Command)
		return 2
	}
	answer, err := Search(args[0], q)
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(answer)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// Search searches a file, or the text files under a folder. The answer spells that root as the query's Path does.
func Search(root string, q Query) (Answer, error) {
	m, err := compile(q)
	if err != nil {
		return Answer{}, err
	}
	names, err := filesUnder(root)
	if err != nil {
		return Answer{}, err
	}
	here, _ := os.Getwd() // without it, only absolute globs suffer
	chosen := newGlob(q, here)
	names = slices.DeleteFunc(names, func(name string) bool { return name != "" && !chosen.wants(name) })
	answer := Answer{NoFiles: len(names) == 0}
	for some := range slices.Chunk(names, batch) {
		results, showing := make([]fileResult, len(some)), answer.hasRoom()
		var group errgroup.Group
		group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
		for i, name := range some {
			group.Go(func() error {
				results[i] = m.searchFile(filepath.Join(root, name), cmp.Or(path.Join(q.Path, name), root), name == "", showing)
				return nil
			})
		}
		_ = group.Wait() // a file that cannot be read is counted, and is no error
		for _, result := range results {
			answer.add(result)
		}
	}
	return answer, nil
}

func (a *Answer) hasRoom() bool { return a.Shown < maxShown && len(a.Text) < maxShownBytes }

func (a *Answer) add(file fileResult) {
	a.Lines += file.lines
	a.Files += min(file.lines, 1)
	if file.unread {
		a.Unread++
	}
	if file.foreign {
		a.Foreign++
	}
	for _, passage := range file.passages {
		if a.hasRoom() {
			a.Text += passage
			a.Shown++
		}
	}
}
