package ci

import (
	"io/fs"
	"regexp"
	"slices"

	"github.com/errand-bot/errand/jobs/textfile"
)

// maxIncluded bounds the files that are followed.
const maxIncluded = 100

// include matches a line by which GitLab CI or Azure Pipelines takes in another file of the repository.
var include = regexp.MustCompile(`(?m)^\s*(?:-\s+|(?:-\s+)?(?:local|include|template):\s*)['"]?/?([\w.][\w./*-]*\.ya?ml)['"]?\s*$`)

// Included lists the files, or globs of them, that another system's settings take in. They govern as those do.
func Included(tree fs.FS) []string {
	files := []string{".gitlab-ci.yml", "azure-pipelines.yml"}
	roots := len(files)
	for i := 0; i < len(files) && i < maxIncluded; i++ {
		for _, m := range include.FindAllStringSubmatch(textfile.Decode(Read(tree, files[i])), maxIncluded) {
			if !slices.Contains(files, m[1]) {
				files = append(files, m[1])
			}
		}
	}
	return files[roots:]
}

// Read returns a file of settings, or nil for one that cannot be had or is too large.
func Read(tree fs.FS, name string) []byte {
	if info, err := fs.Stat(tree, name); err != nil || info.Size() > maxWorkflowBytes {
		return nil
	}
	content, err := fs.ReadFile(tree, name)
	if err != nil {
		return nil
	}
	return append([]byte{}, content...)
}
