package guide

import (
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/errand-bot/errand/jobs/plaintext"
)

// A map is a few hundred tokens, and takes a bounded number of reads however large the repository is.
const (
	mappedFolders = 24
	mappedFiles   = 24
	mappedInside  = 10
	longestChain  = 8
	maxLineBytes  = 400
	maxMapBytes   = 2400
)

// Map lists the files at the top of a tree, and each folder there with what it holds.
func Map(tree fs.FS) string {
	folders, files := entries(tree, ".")
	var b strings.Builder
	if len(files) > 0 {
		b.WriteString(plaintext.ClipEnd(plaintext.Some(files, mappedFiles), maxLineBytes) + "\n")
	}
	for i, folder := range folders {
		if i == mappedFolders || b.Len() > maxMapBytes {
			b.WriteString(plaintext.ClipEnd(plaintext.Some(folders[i:], mappedFolders), maxLineBytes) + "\n")
			break
		}
		b.WriteString(plaintext.ClipEnd(describe(tree, folder), maxLineBytes) + "\n")
	}
	return strings.TrimSpace(b.String())
}

// describe names what is in a folder. It goes down through those that hold only another, as Java's do.
func describe(tree fs.FS, folder string) string {
	inner, files := entries(tree, folder)
	for depth := 0; len(inner) == 1 && len(files) == 0 && depth < longestChain; depth++ {
		folder += inner[0]
		inner, files = entries(tree, folder)
	}
	if len(inner) > 0 && len(inner)+len(files) > mappedInside && len(files) > 1 {
		return fmt.Sprintf("%s: %s; %d files", folder, plaintext.Some(inner, mappedInside), len(files))
	}
	return strings.TrimSuffix(folder+": "+plaintext.Some(append(inner, files...), mappedInside), ": ")
}

// entries returns the names in a folder, those of folders with a slash at the end.
func entries(tree fs.FS, folder string) (folders, files []string) {
	all, _ := fs.ReadDir(tree, path.Clean(folder)) // one that cannot be read is shown by its name alone
	for _, entry := range all {
		if name := plaintext.OneLine(entry.Name()); entry.IsDir() {
			folders = append(folders, name+"/")
		} else {
			files = append(files, name)
		}
	}
	return folders, files
}
