package bare

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Entry is a file, folder or submodule of a tree.
type Entry struct{ Mode, Type, SHA, Path string }

// WriteBlob stores content and returns its id.
func (r Repo) WriteBlob(content []byte) (string, error) { return r.write("blob", content) }

func (r Repo) write(kind string, content []byte) (string, error) {
	id, err := r.run(content, "hash-object", "-w", "--stdin", "-t", kind)
	return strings.TrimSpace(id), err
}

// ListTree returns the top level of a tree or, with recursive, every file in it.
func (r Repo) ListTree(tree string, recursive bool) ([]Entry, error) {
	args := []string{"ls-tree", "-z", tree}
	if recursive {
		args = slices.Insert(args, 1, "-r")
	}
	out, err := r.run(nil, args...)
	var entries []Entry
	for line := range strings.SplitSeq(out, "\x00") {
		if meta, path, ok := strings.Cut(line, "\t"); ok {
			fields := strings.Fields(meta)
			entries = append(entries, Entry{Mode: fields[0], Type: fields[1], SHA: fields[2], Path: path})
		}
	}
	return entries, err
}

// Edit describes a tree as changes to another.
type Edit struct {
	Base    string  // the tree or commit to start from; "" for an empty tree
	Folder  string  // a folder whose files are added, even those that git would ignore
	Entries []Entry // applied last; one without a SHA deletes its path
}

// WriteTree stores the edited tree and returns its id.
func (r Repo) WriteTree(edit Edit) (string, error) {
	scratch, err := os.MkdirTemp(r.Dir, "index-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	r = r.with("GIT_INDEX_FILE=" + filepath.Join(scratch, "index"))

	files, err := r.editedFiles(edit)
	if err != nil {
		return "", err
	}
	var index []byte
	for _, file := range files {
		index = fmt.Appendf(index, "%s %s\t%s\x00", file.Mode, file.SHA, file.Path)
	}
	if _, err := r.git("read-tree", "--empty"); err != nil {
		return "", err
	}
	if _, err := r.run(index, "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	return r.git("write-tree")
}

// editedFiles lists the files of the edited tree. Where a path comes twice, the later entry counts.
func (r Repo) editedFiles(edit Edit) (files []Entry, err error) {
	if edit.Base != "" {
		if files, err = r.ListTree(edit.Base, true); err != nil {
			return nil, err
		}
	}
	if edit.Folder != "" {
		added, err := r.folderFiles(edit.Folder)
		if err != nil {
			return nil, err
		}
		files = append(files, added...)
	}
	for _, entry := range edit.Entries {
		count := len(files)
		files = slices.DeleteFunc(files, func(file Entry) bool {
			return file.Path == entry.Path || strings.HasPrefix(file.Path, entry.Path+"/")
		})
		switch {
		case entry.SHA == "" && len(files) == count:
			return nil, fmt.Errorf("cannot delete %q: it is not in the tree", entry.Path)
		case entry.SHA == "":
		case entry.Type == "tree":
			children, err := r.ListTree(entry.SHA, true)
			if err != nil {
				return nil, err
			}
			for _, child := range children {
				child.Path = entry.Path + "/" + child.Path
				files = append(files, child)
			}
		default:
			files = append(files, entry)
		}
	}
	return files, nil
}

func (r Repo) folderFiles(folder string) ([]Entry, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	if _, err := r.with("GIT_WORK_TREE="+folder).git("-C", folder, "add", "--all", "--force"); err != nil {
		return nil, err
	}
	tree, err := r.git("write-tree")
	if err != nil {
		return nil, err
	}
	return r.ListTree(tree, true)
}

// Identity is the author or committer of a commit.
type Identity struct {
	Name, Email string
	When        time.Time
}

func (i Identity) String() string {
	return fmt.Sprintf("%s <%s> %d %s", i.Name, i.Email, i.When.Unix(), i.When.Format("-0700"))
}

// Commit is a commit object.
type Commit struct {
	Tree               string
	Parents            []string
	Author, Committer  Identity
	Message, Signature string
}

// Encode returns the commit as git stores it.
func (c Commit) Encode() []byte {
	text := fmt.Appendf(nil, "tree %s\n", c.Tree)
	for _, parent := range c.Parents {
		text = fmt.Appendf(text, "parent %s\n", parent)
	}
	text = fmt.Appendf(text, "author %s\ncommitter %s\n", c.Author, c.Committer)
	if c.Signature != "" {
		text = fmt.Appendf(text, "gpgsig %s\n", strings.ReplaceAll(strings.TrimSpace(c.Signature), "\n", "\n "))
	}
	return fmt.Appendf(text, "\n%s", c.Message)
}

// WriteCommit stores a commit and returns its id.
func (r Repo) WriteCommit(c Commit) (string, error) { return r.write("commit", c.Encode()) }

// ReadCommit loads a commit.
func (r Repo) ReadCommit(id string) (Commit, error) {
	text, err := r.run(nil, "cat-file", "commit", id)
	if err != nil {
		return Commit{}, err
	}
	var raw plumbing.MemoryObject
	raw.SetType(plumbing.CommitObject)
	if _, err := raw.Write([]byte(text)); err != nil {
		return Commit{}, err
	}
	var parsed object.Commit
	if err := parsed.Decode(&raw); err != nil {
		return Commit{}, fmt.Errorf("read commit %s: %w", id, err)
	}
	commit := Commit{
		Tree: parsed.TreeHash.String(), Author: Identity(parsed.Author), Committer: Identity(parsed.Committer),
		Message: parsed.Message, Signature: parsed.PGPSignature,
	}
	for _, parent := range parsed.ParentHashes {
		commit.Parents = append(commit.Parents, parent.String())
	}
	return commit, nil
}
