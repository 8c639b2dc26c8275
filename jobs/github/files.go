package github

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// File is an entry of a folder in a repository.
type File struct {
	Name string `json:"path"`
	Mode Mode   `json:"mode"`
	SHA  string `json:"sha"`
}

const modeFolder Mode = "040000"

// Folder lists a folder of a branch, or with "" its root. One that does not exist is empty.
func (r *Repo) Folder(ctx context.Context, branch, folder string) ([]File, error) {
	files, err := r.tree(ctx, branch)
	// An empty repository answers 409.
	if e, ok := errors.AsType[*Error](err); ok && (errors.Is(e, ErrNotFound) || e.Status == http.StatusConflict) {
		return nil, nil
	}
	for name := range strings.FieldsFuncSeq(folder, func(r rune) bool { return r == '/' }) {
		i := slices.IndexFunc(files, func(f File) bool { return f.Name == name && f.Mode == modeFolder })
		if i < 0 {
			return nil, err
		}
		files, err = r.tree(ctx, files[i].SHA)
	}
	return files, err
}

func (r *Repo) tree(ctx context.Context, name string) ([]File, error) {
	req := request{op: "list files", needs: permissions{contents: read}, path: "/git/trees/" + url.PathEscape(name), field: "tree", oftenRefused: true}
	return one(ctx, r.send, req, same[[]File])
}

// ReadFile returns the content of a file from Folder.
func (r *Repo) ReadFile(ctx context.Context, file File) ([]byte, error) {
	req := request{op: "read a file", needs: permissions{contents: read}, path: "/git/blobs/" + url.PathEscape(file.SHA), field: "content"}
	return one(ctx, r.send, req, same[[]byte])
}
