package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
)

// Files lists the tracked files that exist and the untracked ones that are not ignored, sorted.
func (w *Worktree) Files(ctx context.Context) ([]string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	out, err := w.run(ctx, nil, "files")
	if err != nil {
		return nil, err
	}
	var files []string
	deleted := map[string]bool{}
	for _, entry := range splitNUL(out) {
		if tag, name, _ := strings.Cut(entry, " "); tag == "R" {
			deleted[name] = true
		} else if fs.ValidPath(name) {
			files = append(files, name)
		}
	}
	slices.Sort(files)
	return slices.DeleteFunc(files, func(name string) bool { return deleted[name] }), nil
}

// ErrBadSearch means that a search's pattern or folder is not valid.
var ErrBadSearch = errors.New("cannot search")

// Match is a line that a search found.
type Match struct {
	Path string
	Line int
	Text string
}

// Search finds an extended regular expression in the text files under dir that are not ignored. More is set when it
// stopped at a mebibyte of matches.
func (w *Worktree) Search(ctx context.Context, pattern, dir string) (matches []Match, more bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	out := cappedBuffer{max: 1 << 20}
	err = w.stream(ctx, nil, &out, "search", pattern, dir)
	_, more = errors.AsType[*LimitError](err)
	if failure, ok := errors.AsType[*gitError](err); ok && failure.code != 1 {
		return nil, false, fmt.Errorf("%w: %s", ErrBadSearch, failure.stderr)
	} else if err != nil && !ok && !more {
		return nil, false, err
	}
	for line := range strings.SplitSeq(string(out.data), "\n") {
		if fields := strings.SplitN(line, "\x00", 3); len(fields) == 3 {
			number, _ := strconv.Atoi(fields[1])
			matches = append(matches, Match{Path: fields[0], Line: number, Text: fields[2]})
		}
	}
	return matches, more, nil
}
