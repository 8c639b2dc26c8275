package textsearch

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/textfile"
)

const (
	maxFileBytes = 32 << 20
	// sniffed is as much as git looks at to tell whether a file is binary.
	sniffed = 8000
)

// filesUnder returns the sorted paths of a folder's files, its submodules' too, or one empty path for a file. What git
// ignores is left out, unless the folder has nothing else, as when a dependency's code or a build's output is searched.
func filesUnder(root string) ([]string, error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	} else if !info.IsDir() {
		return []string{""}, nil
	}
	list := exec.Command("git", "-c", "core.fsmonitor=", "ls-files", "-z", "-t", "--stage", "--cached", "--others", "--exclude-standard")
	list.Dir = root
	listed, _ := list.Output() // outside a repository there are none
	var names []string
	for entry := range strings.SplitSeq(string(listed), "\x00") {
		// An entry is "? NAME", or a tag and then "MODE ID STAGE\tNAME".
		tag, name, _ := strings.Cut(entry, " ")
		isRepository := strings.HasSuffix(name, "/")
		if tag != "?" {
			isRepository = strings.HasPrefix(name, "160000 ")
			_, name, _ = strings.Cut(name, "\t")
		}
		switch {
		case path.Clean(name) == ".": // the end of the list, or the submodule that is being searched
		case isRepository:
			inner, _ := filesUnder(filepath.Join(root, name)) // a submodule's folder may be gone
			for _, file := range inner {
				names = append(names, path.Join(name, file))
			}
		default:
			names = append(names, name)
		}
	}
	if !slices.ContainsFunc(names, isContent) {
		names = nil
		err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, unreadable error) error {
			switch {
			case entry == nil:
				return unreadable
			case entry.IsDir() && entry.Name() == ".git":
				return fs.SkipDir
			case entry.Type().IsRegular():
				names = append(names, name)
			}
			return nil
		})
	}
	slices.Sort(names)
	return slices.Compact(names), err // git lists a file in conflict once for each side
}

// isContent reports whether a file is more than a means of having git keep its folder.
func isContent(name string) bool {
	return !slices.Contains([]string{".gitkeep", ".keep", ".gitignore"}, path.Base(name))
}

var errTooLarge = errors.New("the file is too large to search")

// readText returns a file's text, which is empty for what is gone, binary or not a regular file. A link is followed,
// and a binary file read, only if it was asked for by name.
func readText(name string, named bool) (string, error) {
	stat := os.Lstat
	if named {
		stat = os.Stat
	}
	info, err := stat(name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return "", nil
	}
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var content bytes.Buffer
	if _, err := content.ReadFrom(io.LimitReader(file, sniffed)); err != nil {
		return "", err
	}
	hasMark := len(textfile.EncodingOf(content.Bytes()).Encode("")) > 0
	if !named && !hasMark && bytes.IndexByte(content.Bytes(), 0) >= 0 {
		return "", nil
	}
	if _, err := content.ReadFrom(io.LimitReader(file, maxFileBytes)); err != nil {
		return "", err
	}
	switch {
	case content.Len() > maxFileBytes:
		return "", errTooLarge
	case hasMark:
		return textfile.Decode(content.Bytes()), nil
	}
	return content.String(), nil
}
