package worktree

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
)

// checkSize fails if a change is over a limit, and names the file or folder that holds most of it. It gives the
// changes their sizes, but only once their number has passed, so that a flood of files is refused quickly.
func (r *Repo) checkSize(ctx context.Context, from, to string, changes []Change, limits Limits) error {
	if limits.Files > 0 && len(changes) > limits.Files {
		files := weights{}
		for _, c := range changes {
			files.add(c.Path, 1)
		}
		return files.over("files", int64(limits.Files))
	}
	if err := r.addSizes(changes); err != nil {
		return err
	}
	whole := weights{}
	for _, c := range changes {
		if c.New.ID == c.Old.ID {
			continue
		}
		if c.New.Size > maxBlobBytes {
			return fmt.Errorf("%w, in %q", &LimitError{Limit: "bytes in one file", Max: maxBlobBytes, Actual: c.New.Size}, c.Path)
		}
		whole.add(c.Path, c.New.Size)
	}
	// Nearly every change is under the limit with its files counted whole, and then none has to be read.
	if limits.Bytes == 0 || whole.total() <= limits.Bytes {
		return nil
	}
	changes, err := r.changes(ctx, from, to, editedRenames)
	added := weights{}
	for _, c := range changes {
		size, err := r.addedTo(c)
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return fmt.Errorf("measure the change to %q: %w", c.Path, err)
		}
		added.add(c.Path, size)
	}
	if err != nil || added.total() <= limits.Bytes {
		return err
	}
	return added.over("bytes", limits.Bytes)
}

// addedTo measures what a file holds that it did not before, also under another name.
func (r *Repo) addedTo(c Change) (int64, error) {
	switch {
	case c.New.ID == c.Old.ID || !c.New.isBlob():
		return 0, nil
	case !c.Old.isBlob() || c.Old.Size > maxBlobBytes:
		return c.New.Size, nil
	}
	before, after, err := r.contents(c)
	return newBytes(before, after), err
}

// newBytes counts the bytes of the lines that after has beyond before's, between the first byte that differs and the
// last. Unlike a diff it takes linear time, and it suits a file with one long line as well.
func newBytes(before, after []byte) int64 {
	for len(before) > 0 && len(after) > 0 && before[0] == after[0] {
		before, after = before[1:], after[1:]
	}
	for len(before) > 0 && len(after) > 0 && before[len(before)-1] == after[len(after)-1] {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	seed := maphash.MakeSeed()
	unmatched := map[uint64]int32{}
	for line := range bytes.Lines(before) {
		unmatched[maphash.Bytes(seed, line)]++
	}
	var added int64
	for line := range bytes.Lines(after) {
		if sum := maphash.Bytes(seed, line); unmatched[sum] > 0 {
			unmatched[sum]--
		} else {
			added += int64(len(line))
		}
	}
	return added
}

// weights are the amounts of a change that lie in each file or folder at the top of the repository.
type weights map[string]int64

func (w weights) add(path string, amount int64) { w[strings.SplitAfterN(path, "/", 2)[0]] += amount }

func (w weights) total() (sum int64) {
	for _, amount := range w {
		sum += amount
	}
	return sum
}

func (w weights) over(what string, limit int64) error {
	heaviest := slices.MaxFunc(slices.Sorted(maps.Keys(w)), func(a, b string) int { return cmp.Compare(w[a], w[b]) })
	return fmt.Errorf("%w, with %d in %q", &LimitError{Limit: what, Max: limit, Actual: w.total()}, w[heaviest], heaviest)
}
