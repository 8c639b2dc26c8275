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
		if info, err := fs.Stat(tree, files[i]); err != nil || info.Size() > MaxWorkflowBytes {
			continue
		}
		content, _ := fs.ReadFile(tree, files[i]) // One that cannot be read takes in nothing.
		for _, m := range include.FindAllStringSubmatch(textfile.Decode(content), maxIncluded) {
			if !slices.Contains(files, m[1]) {
				files = append(files, m[1])
			}
		}
	}
	return files[roots:]
}
