package change

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/textfile"
)

// listedFS is a commit's files, which can name them all without a walk.
type listedFS interface {
	fs.FS
	Paths() []string
}

// tree is one side's files, changed or not. A file that cannot be read counts as absent.
type tree struct {
	files  listedFS
	listed []string
	suites map[[2]string]string
	// modules has the name of each program, and named those of them that a file has.
	modules map[string]string
	named   map[string]set
}

func newTree(files listedFS) *tree {
	return &tree{files: files, suites: map[[2]string]string{}, named: map[string]set{}}
}

func (t *tree) read(name string) string {
	content, _ := fs.ReadFile(t.files, name)
	return textfile.Decode(content)
}

func (t *tree) has(name string) bool {
	_, err := fs.Stat(t.files, name)
	return err == nil
}

// paths lists the repository's own files, in order.
func (t *tree) paths() []string {
	if t.listed == nil {
		t.listed = slices.DeleteFunc(slices.Sorted(slices.Values(t.files.Paths())), func(name string) bool {
			return strings.Contains("/"+name, "/node_modules/") || strings.Contains("/"+name, "/vendor/")
		})
	}
	return t.listed
}

// mentioned returns those of the words that the code of some program among the chosen files has. Each file is read
// once, however many words there are, and none is read once all have been found.
func (t *tree) mentioned(words []mention, chosen func(name string) bool) map[mention]bool {
	if len(words) == 0 {
		return nil
	}
	found := map[mention]bool{}
	for _, name := range t.paths() {
		if len(found) == len(words) {
			break
		}
		if !isProgram(name) || !chosen(name) {
			continue
		}
		text := t.read(name)
		code := ""
		for _, m := range words {
			if found[m] || m.isOwn(name) || !strings.Contains(text, m.word) {
				continue
			}
			if code == "" {
				code = known.LanguageOf(name, text).Code(text)
			}
			if m.isIn(name, code) {
				found[m] = true
			}
		}
	}
	return found
}

// mention is a word by which other files refer to one.
type mention struct{ word, file string }

var importWords = regexp.MustCompile(`\b(?:import|from|require|use|mod)\b|^\s*(?:\w+ )?"[^"]*"$|^\s*\w+,$`)

// isIn reports whether a program's code refers to the file. A variable that happens to have its name does not.
func (m mention) isIn(name, code string) bool {
	if !slices.Contains(known.MustImport, path.Ext(name)) || strings.Contains(m.word, ".") {
		return hasWord(code, m.word)
	}
	for line := range strings.SplitSeq(code, "\n") {
		if hasWord(line, m.word) && (importWords.MatchString(line) || hasWord(line, path.Base(m.file))) {
			return true
		}
	}
	return false
}

// isOwn reports whether a file is the one that is referred to, or a part of the same package.
func (m mention) isOwn(name string) bool {
	return name == m.file || path.Ext(name) == path.Ext(m.file) && inPackage(name) && path.Dir(name) == path.Dir(m.file)
}

// inPackage reports whether a file is built and imported with the rest of its folder.
func inPackage(name string) bool { return known.SourceOf(name).Packages != nil }

// asModule is the word by which code imports a program's file.
func asModule(name string) mention {
	word := strings.TrimSuffix(path.Base(name), path.Ext(name))
	byFolder := inPackage(name) || path.Ext(name) != "" && slices.Contains(known.FolderModules, word)
	if byFolder && path.Dir(name) != "." && path.Ext(name) != ".sh" {
		return mention{path.Base(path.Dir(name)), name}
	}
	return mention{word, name}
}

// asFile is the word by which code opens a file.
func asFile(name string) mention { return mention{path.Base(name), name} }

func hasWord(text, word string) bool {
	for from := 0; word != ""; {
		i := strings.Index(text[from:], word)
		if i < 0 {
			return false
		}
		start, end := from+i, from+i+len(word)
		if (start == 0 || !isWordByte(text[start-1])) && (end == len(text) || !isWordByte(text[end])) {
			return true
		}
		from = start + 1
	}
	return false
}

func isWordByte(b byte) bool {
	return b == '_' || b >= 0x80 || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

// suite returns the runner's name for a folder, or nothing outside a project.
func (t *tree) suite(packages *ecosystem.Packages, dir string) string {
	key := [2]string{packages.TestSuffix, dir}
	if _, asked := t.suites[key]; !asked {
		t.suites[key] = packages.Suite(dir, t.read)
	}
	return t.suites[key]
}
