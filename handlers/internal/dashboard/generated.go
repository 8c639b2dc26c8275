package dashboard

import (
	"regexp"
	"slices"
	"strings"
)

// noticeRows is how far into a file a generator's notice is looked for.
const noticeRows = 10

var (
	// generatedPath has the habits of naming that tools share: lock files, minified files with their maps, compiled
	// interfaces, and copies of other people's code.
	generatedPath = regexp.MustCompile(`(\.lock(b|file)?|[-.](lock|shrinkwrap)\.(json|ya?ml|toml|hcl)|\.sum|\.resolved` +
		`|\.min\.\w+|\.(js|css)\.map|(\.pb|_pb2|[._]generated)\.\w+)$|(^|/)(vendor|node_modules)/`)
	generatedNotice = regexp.MustCompile(`^[-+ ]\W*(@generated\b|(?i:.*\bgenerated\b.*\bdo not edit\b))`)
)

// generated reports whether a file looks as if a program wrote it. That only folds it: its name and its counts still show.
func (f *filePatch) generated() bool {
	if generatedPath.MatchString(f.Path) {
		return true
	}
	for i, line := range f.lines() {
		if i > noticeRows {
			break
		}
		// A notice that a change adds to an old file would be a way to tuck that change away.
		trusted := line.Kind != "added" || slices.Contains(f.Notes, "new file")
		atTop := max(line.Old, line.New) <= noticeRows && !strings.HasPrefix(line.Text, "@@")
		if trusted && atTop && generatedNotice.MatchString(clip(300, line.Text)) {
			return true
		}
	}
	return false
}
