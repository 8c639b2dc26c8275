package command

import (
	"bufio"
	"crypto/sha1"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/codegraph/graph"
	"github.com/errand-bot/errand/jobs/internal/codegraph/index"
)

// tooLarge leaves out bundles and tables of data. Go has more room, since its generated code is called.
func tooLarge(name string, size int64) bool {
	return size > 16<<20 || size > 1<<20 && graph.LanguageOf(name) != graph.Go
}

// servedRepo returns a commit whose files the server sends when they are asked for.
func servedRepo(server *bufio.Reader, requests io.Writer) (*index.Repo, error) {
	var commit index.Repo
	line, err := server.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &commit)
	}
	if err != nil {
		return nil, fmt.Errorf("read the list of files: %w", err)
	}
	commit.Read = func(files []index.File) (contents [][]byte, err error) {
		// A request must fit into the pipes on its way: while the server waits to pass on more of one, it sends nothing.
		for some := range slices.Chunk(files, batch) {
			var ids strings.Builder
			for _, file := range some {
				ids.WriteString(file.ID + "\n")
			}
			if _, err := io.WriteString(requests, ids.String()); err != nil {
				return nil, err
			}
			for _, file := range some {
				content, err := receive(server, file)
				if err != nil {
					return nil, fmt.Errorf("receive %s: %w", file.Path, err)
				}
				contents = append(contents, content)
			}
		}
		return contents, nil
	}
	slices.SortFunc(commit.Files, func(a, b index.File) int { return strings.Compare(a.Path, b.Path) })
	return &commit, nil
}

func receive(server *bufio.Reader, file index.File) (content []byte, err error) {
	header, err := server.ReadString('\n')
	if err != nil {
		return nil, err
	}
	var size int64
	if _, err := fmt.Sscanf(header, file.ID+" blob %d", &size); err != nil || size < 0 {
		return nil, fmt.Errorf("the server sent %q", header)
	}
	if tooLarge(file.Path, size) {
		_, err = io.CopyN(io.Discard, server, size+1)
		return nil, err
	}
	content = make([]byte, size+1)
	_, err = io.ReadFull(server, content)
	return content[:size], err
}

// checkedOutRepo returns the files in a folder as they are now. Each is hashed, since times cannot be relied on.
func checkedOutRepo(checkout index.Checkout) (*index.Repo, error) {
	names, err := list(checkout.Dir)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !index.IsSource(name) })
	slices.Sort(names)
	names = slices.Compact(names)
	files := make([]index.File, len(names))
	_ = inParallel(len(names), func(i int) error {
		files[i] = index.File{Path: names[i], ID: blobID(filepath.Join(checkout.Dir, names[i]))}
		return nil
	})
	read := func(files []index.File) ([][]byte, error) {
		contents := make([][]byte, len(files))
		for i, file := range files {
			name := filepath.Join(checkout.Dir, file.Path)
			if info, err := os.Lstat(name); err == nil && info.Mode().IsRegular() && !tooLarge(name, info.Size()) {
				contents[i], _ = os.ReadFile(name)
			}
		}
		return contents, nil
	}
	files = slices.DeleteFunc(files, func(f index.File) bool { return f.ID == "" })
	return &index.Repo{Name: checkout.Name, Files: files, Read: read}, nil
}

// list returns the files that git does not ignore or, if the agent has broken git, all of them.
func list(dir string) ([]string, error) {
	cmd := exec.Command("git", "-c", "core.fsmonitor=", "-c", "safe.directory=*", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	cmd.Dir = dir
	if out, err := cmd.Output(); err == nil {
		return strings.Split(string(out), "\x00"), nil
	}
	var names []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && name == ".":
			return err
		case name != "." && entry.IsDir() && (entry.Name()[0] == '.' || entry.Name() == "node_modules"):
			return fs.SkipDir
		}
		names = append(names, name)
		return nil
	})
	return names, err
}

// blobID returns the name that git gives a file's content, or "" if it is not a regular file that can be read.
func blobID(name string) string {
	info, err := os.Lstat(name)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	hash := sha1.New()
	fmt.Fprintf(hash, "blob %d\x00", info.Size())
	if _, err := io.CopyN(hash, file, info.Size()); err != nil {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil))
}
