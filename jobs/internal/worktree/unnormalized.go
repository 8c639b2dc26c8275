package worktree

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// mayConvert finds the attributes that can leave a file unnormalized. With text=auto git leaves such a file alone by itself.
var mayConvert = regexp.MustCompile(`\s(text(\s|$)|crlf|eol=|ident|working-tree-encoding=)`)

// unnormalized returns the files of a commit that were committed against their own attributes, so that git would change
// them by writing and adding them.
//
// Finding out can mean reading every file. So the answer for a published commit is kept beside the mirror, and for
// other commits only the files that differ from that one are read.
func (r *Repo) unnormalized(ctx context.Context, commit string) ([]string, error) {
	if known, ok := r.unnormalizedOf.Load(commit); ok {
		return known.([]string), nil
	}
	known, suspects, err := r.suspects(ctx, commit)
	if err != nil {
		return nil, err
	}
	found, err := r.unnormalizedAmong(ctx, commit, suspects)
	if err != nil {
		return nil, fmt.Errorf("compare the files of %s with their attributes: %w", commit, err)
	}
	found = append(found, known...)
	r.unnormalizedOf.Store(commit, found)
	if len(suspects) > 0 && r.published(commit) {
		r.mirror.keepSurvey(commit, found)
	}
	return found, nil
}

// suspects returns the files of a commit that the last survey shows to be unnormalized, and those of which it says nothing.
func (r *Repo) suspects(ctx context.Context, commit string) (known []string, suspects []File, err error) {
	// Attributes that cannot be read may convert.
	if found, err := r.search(ctx, commit, mayConvert, isAttributes); err == nil && len(found) == 0 {
		return nil, nil, nil
	}
	if surveyed, unnormalized := r.mirror.lastSurvey(); r.Has(surveyed) {
		differences, err := r.Differences(ctx, surveyed, commit)
		if err == nil && !editsAttributes(differences) {
			for _, d := range differences {
				suspects = append(suspects, File{d.Path, d.New})
			}
			return without(unnormalized, pathsOf(differences)), suspects, nil
		}
	}
	err = r.EachFile(ctx, commit, func(file File) { suspects = append(suspects, file) })
	return nil, suspects, err
}

// surveyFile has the unnormalized files of the last published commit that was searched, and then its id, parted by NUL.
func (m *Mirror) surveyFile() string { return m.dir + ".attributes" }

// lastSurvey returns no commit if there is none to be read.
func (m *Mirror) lastSurvey() (commit string, unnormalized []string) {
	text, _ := os.ReadFile(m.surveyFile())
	// The commit comes last, so that a file which was cut short names none.
	fields := strings.Split(string(text), "\x00")
	return fields[len(fields)-1], fields[:len(fields)-1]
}

// keepSurvey may fail unnoticed, which costs only time.
func (m *Mirror) keepSurvey(commit string, unnormalized []string) {
	fresh := filepath.Join(filepath.Dir(m.dir), "tmp_survey"+rand.Text())
	text := strings.Join(slices.Concat(unnormalized, []string{commit}), "\x00")
	if os.WriteFile(fresh, []byte(text), 0o600) != nil || os.Rename(fresh, m.surveyFile()) != nil {
		_ = os.Remove(fresh)
	}
}

func (r *Repo) unnormalizedAmong(ctx context.Context, commit string, files []File) ([]string, error) {
	files = slices.DeleteFunc(files, func(file File) bool { return !file.Mode.isFile() })
	if len(files) == 0 {
		return nil, nil
	}
	index, err := r.newIndex(ctx, commit)
	if err != nil {
		return nil, err
	}
	defer index.remove()
	var paths []string
	for _, file := range files {
		paths = append(paths, file.Path)
	}
	conversions, err := index.attributes(ctx, paths, converting...)
	if err != nil {
		return nil, err
	}
	var encoded []string
	for name, c := range conversions {
		if encoding := c["working-tree-encoding"]; encoding != "" && encoding != "unset" {
			encoded = append(encoded, name)
		}
	}
	unnormalized, err := index.changedByRoundTrip(ctx, commit, encoded)
	if err != nil {
		return nil, err
	}
	found, err := r.containing(ctx, files, func(file File) []string { return conversions[file.Path].undone() })
	return append(unnormalized, found...), err
}

// undone returns what git add takes out of such a file, and so must not be in its blob.
func (c conversion) undone() (texts []string) {
	text := cmp.Or(c["text"], c["crlf"])
	if text == "set" || text == "input" || (text != "auto" && text != "unset" && (c["eol"] == "lf" || c["eol"] == "crlf")) {
		texts = append(texts, "\r\n")
	}
	if c["ident"] == "set" {
		texts = append(texts, "$Id:")
	}
	return texts
}

// containsAny reads in pieces, each of which begins with the end of the one before.
func containsAny(content io.Reader, texts []string) bool {
	const overlap = len("$Id:") - 1
	piece := make([]byte, 4<<10)
	for kept := 0; ; kept = copy(piece, piece[len(piece)-overlap:]) {
		n, err := io.ReadFull(content, piece[kept:])
		found := slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(piece[:kept+n], []byte(text)) })
		if found || err != nil {
			return found
		}
	}
}

// containing returns the paths of the files that hold any of their texts. It streams them all through one git.
func (r *Repo) containing(ctx context.Context, files []File, texts func(File) []string) (paths []string, err error) {
	files = slices.DeleteFunc(files, func(file File) bool { return len(texts(file)) == 0 })
	if len(files) == 0 {
		return nil, nil
	}
	var ids []string
	for _, file := range files {
		ids = append(ids, file.ID)
	}
	err = r.call("cat-file", "--batch=%(objectsize)", "--buffer").reading(terminated(ids, "\n")).pipe(ctx, func(out io.Reader) error {
		contents := bufio.NewReaderSize(out, 64<<10)
		for _, file := range files {
			content := &io.LimitedReader{R: contents}
			if _, err := fmt.Fscanln(contents, &content.N); err != nil {
				return fmt.Errorf("read %q: %w", file.Path, err)
			}
			if containsAny(content, texts(file)) {
				paths = append(paths, file.Path)
			}
			// This also finds content that was cut short.
			if _, err := contents.Discard(int(content.N) + len("\n")); err != nil {
				return err
			}
		}
		return nil
	})
	return paths, err
}

// changedByRoundTrip has git write files and add them again, since only it knows what an encoding makes of them.
func (i index) changedByRoundTrip(ctx context.Context, commit string, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	refused, err := i.roundTrip(ctx, paths)
	if err != nil {
		return nil, err
	}
	out, err := i.call("diff-index", "--cached", "--name-only", "-z", commit).run(ctx)
	return append(refused, splitNUL(out)...), err
}

// roundTrip returns the files that git refuses. It gives up at the first, so they are found by halving.
func (i index) roundTrip(ctx context.Context, paths []string) (refused []string, err error) {
	_, err = i.call("checkout-index", "--force", "-z", "--stdin").reading(nulList(paths)).run(ctx)
	if err == nil {
		_, err = i.call("update-index", "-z", "--stdin").reading(nulList(paths)).run(ctx)
	}
	if _, failed := errors.AsType[*gitError](err); !failed {
		return nil, err
	}
	if len(paths) == 1 {
		return []string{paths[0]}, nil
	}
	for half := range slices.Chunk(paths, (len(paths)+1)/2) {
		found, err := i.roundTrip(ctx, half)
		if err != nil {
			return nil, err
		}
		refused = append(refused, found...)
	}
	return refused, nil
}
