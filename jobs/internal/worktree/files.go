package worktree

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const attributesFile = ".gitattributes"

// File is an entry of a commit's tree.
type File struct {
	Path string
	// Entry has no size.
	Entry
}

// listing is what git ls-tree printed of one commit. A job's commits are much alike, so it serves for all of them.
type listing struct {
	mu           sync.Mutex
	commit, text string
}

// EachFile visits every file of a commit, in no particular order.
func (r *Repo) EachFile(ctx context.Context, commit string, visit func(File)) error {
	listed, text, err := r.list(ctx, commit)
	if err != nil {
		return err
	}
	differences, err := r.Differences(ctx, listed, commit)
	if err != nil {
		return err
	}
	differs := setOf(pathsOf(differences))
	for _, d := range differences {
		if d.New.Exists() {
			visit(File{d.Path, d.New})
		}
	}
	eachListed(text, func(file File) {
		if !differs[file.Path] {
			visit(file)
		}
	})
	return nil
}

// search returns, sorted, the paths of those of a commit's chosen files whose content matches a pattern.
func (r *Repo) search(ctx context.Context, commit string, pattern *regexp.Regexp, chosen func(File) bool) (paths []string, _ error) {
	var unread error
	err := r.EachFile(ctx, commit, func(file File) {
		if !chosen(file) {
			return
		}
		if content, err := r.content(file.Entry); err != nil {
			unread = fmt.Errorf("read %q: %w", file.Path, err)
		} else if pattern.Match(content) {
			paths = append(paths, file.Path)
		}
	})
	slices.Sort(paths)
	return paths, cmp.Or(err, unread)
}

func isAttributes(file File) bool { return path.Base(file.Path) == attributesFile }

// eachListed visits the entries that git ls-tree -z printed.
func eachListed(text string, visit func(File)) {
	for entry := range strings.SplitSeq(text, "\x00") { // mode type id, a tab, and the path
		if about, path, ok := strings.Cut(entry, "\t"); ok {
			visit(File{path, Entry{ID: about[strings.LastIndexByte(about, ' ')+1:], Mode: parseMode(about[:len("100644")])}})
		}
	}
}

func parseMode(octal string) Mode {
	mode, _ := strconv.ParseUint(octal, 8, 32)
	return Mode(mode)
}

// list returns the listing, which it makes of the commit if there is none.
func (r *Repo) list(ctx context.Context, commit string) (listed, text string, err error) {
	l := &r.listing
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.commit != "" {
		return l.commit, l.text, nil
	}
	l.text, err = r.call("ls-tree", "-r", "-z").naming(commit).run(ctx)
	if err == nil {
		l.commit = commit
	}
	return l.commit, l.text, err
}
