package guide

import (
	"cmp"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/plaintext"
)

// The prompt has room for this much of the files that hold everywhere, and of those that hold for some paths or tasks.
// The agent reads any other when it needs it.
const (
	generalBytes = 96_000
	scopedBytes  = 16_000
	// maxNamed bounds the list of a repository that has a file in each of thousands of folders.
	maxNamed = 300
	// maxImportDepth is Claude Code's own.
	maxImportDepth = 5
)

// Tree is the files of a commit, with their names.
type Tree interface {
	fs.FS
	Paths() []string
}

// convention is one way of naming a file of instructions.
type convention struct {
	// name matches a path in lower case. Its first group is the folder for which the file holds.
	name *regexp.Regexp
	// imports is set if the file can take in others with "@".
	imports bool
	// globs is the key of the front matter that names the paths for which it holds.
	globs string
	// onRequest is set if a file with no globs holds only where it says so, or when its description fits.
	onRequest bool
}

var conventions = []convention{
	{name: regexp.MustCompile(`^(.*/)?agents\.md$`)},
	{name: regexp.MustCompile(`^(.*?/)??(?:\.claude/)?claude\.md$`), imports: true},
	{name: regexp.MustCompile(`^(.*/)?\.claude/rules/.+\.md$`), imports: true, globs: "paths"},
	{name: regexp.MustCompile(`^()\.github/copilot-instructions\.md$`)},
	{name: regexp.MustCompile(`^()\.github/instructions/.+\.instructions\.md$`), globs: "applyTo", onRequest: true},
	{name: regexp.MustCompile(`^(.*/)?\.cursorrules$`)},
	{name: regexp.MustCompile(`^(.*/)?\.cursor/rules/.+\.mdc?$`), globs: "globs", onRequest: true},
}

// notOurs matches the folders whose files a repository only carries, and whose authors are not its maintainers.
var notOurs = regexp.MustCompile(`(?:^|/)(?:node_modules|vendor|third_party|testdata)/`)

// Instructions are all that a repository's maintainers have written for agents.
type Instructions struct {
	tree Tree
	// files are in order of depth, so that a nearer one comes later.
	files []instruction
	// imported has the files whose imports have been followed, and texts those that are in files, each for a scope.
	imported, texts map[[2]string]bool
}

type instruction struct {
	agent.Instruction
	lost job.Omissions
}

// Find gathers the instructions of a tree. A text that several files have, as with a link or an import, comes once.
func Find(tree Tree) *Instructions {
	type candidate struct {
		name, folder string
		convention   int
	}
	var candidates []candidate
	for _, name := range tree.Paths() {
		lower := strings.ToLower(name)
		// Most paths of a large tree are settled here, with no pattern.
		if extension := path.Ext(lower); extension != ".md" && extension != ".mdc" && extension != ".cursorrules" || notOurs.MatchString(lower) {
			continue
		}
		for i, c := range conventions {
			if parts := c.name.FindStringSubmatch(lower); parts != nil {
				folder := strings.SplitAfter(name, "/")[:strings.Count(parts[1], "/")]
				candidates = append(candidates, candidate{name, strings.Join(folder, ""), i})
				break
			}
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(strings.Count(a.folder, "/")-strings.Count(b.folder, "/"), cmp.Compare(a.folder, b.folder),
			a.convention-b.convention, cmp.Compare(a.name, b.name))
	})
	all := &Instructions{tree: tree, imported: map[[2]string]bool{}, texts: map[[2]string]bool{}}
	for _, c := range candidates {
		all.addFile(c.name, c.folder, conventions[c.convention])
	}
	return all
}

// Inherit puts in front those of an organisation's instructions that are not about a folder of its own repository.
// Their names begin with that repository's.
func (all *Instructions) Inherit(repository string, shared *Instructions) {
	var inherited []instruction
	for _, file := range shared.files {
		if !strings.HasPrefix(file.Scope, "under ") {
			file.Path = repository + ":" + file.Path
			inherited = append(inherited, file)
		}
	}
	all.files = append(inherited, all.files...)
}

func (all *Instructions) read(name string) (Guide, bool) {
	content, err := fs.ReadFile(all.tree, name)
	return decodeGuide(content, job.InInstructions), err == nil
}

func (all *Instructions) addFile(name, folder string, c convention) {
	file, ok := all.read(name)
	if !ok {
		return
	}
	var front map[string]string
	if c.globs != "" {
		front, file.Text = cutFrontMatter(file.Text)
	}
	scope := c.scope(folder, front)
	all.add(name, scope, file)
	if c.imports {
		all.addImports(name, scope, file.Text, 1)
	}
}

// scope says in words where or when a file holds, or is empty for one that always does.
func (c convention) scope(folder string, front map[string]string) string {
	var parts []string
	if folder != "" {
		parts = append(parts, "under "+folder)
	}
	switch globs := front[c.globs]; {
	case front["alwaysApply"] == "true", globs == "**", globs == "**/*", globs == "" && !c.onRequest:
	case globs != "":
		parts = append(parts, "for files that match "+globs)
	case front["description"] != "":
		parts = append(parts, "when this fits: "+front["description"])
	default:
		parts = append(parts, "when its subject comes up")
	}
	return plaintext.ClipEnd(plaintext.OneLine(strings.Join(parts, ", ")), 400)
}

func (all *Instructions) add(name, scope string, file Guide) {
	text := strings.TrimSpace(file.Text)
	if text == "" || all.texts[[2]string{scope, text}] || all.texts[[2]string{"", text}] {
		return
	}
	all.texts[[2]string{scope, text}] = true
	for i := range file.Lost {
		file.Lost[i].Quote = name
	}
	all.files = append(all.files, instruction{agent.Instruction{Path: name, Scope: scope, Text: text}, file.Lost})
}

// addImports adds the files of the repository that a text takes in. An "@" before anything else is only a word.
func (all *Instructions) addImports(from, scope, text string, depth int) {
	for _, target := range importsIn(text) {
		name := path.Join(path.Dir(from), target)
		if depth > maxImportDepth || path.IsAbs(target) || all.imported[[2]string{scope, name}] {
			continue
		}
		all.imported[[2]string{scope, name}] = true
		if file, ok := all.read(name); ok {
			all.add(name, scope, file)
			all.addImports(name, scope, file.Text, depth+1)
		}
	}
}

// ForPrompt returns the files, with the text of those for which there is room, and what was lost in reading them.
func (all *Instructions) ForPrompt() (shown []agent.Instruction, lost job.Omissions) {
	room := map[bool]int{false: generalBytes, true: scopedBytes}
	for i, file := range all.files {
		if i == maxNamed {
			lost.Add(job.Omission{What: job.UnreadFiles, In: job.InInstructions, Count: len(all.files) - i})
			break
		}
		if scoped := file.Scope != ""; len(file.Text) <= room[scoped] {
			room[scoped] -= len(file.Text)
		} else {
			file.Text = ""
		}
		shown = append(shown, file.Instruction)
		lost.Add(file.lost...)
	}
	return shown, lost
}

// Text returns that of the file at a path, if it is one of these.
func (all *Instructions) Text(name string) (string, bool) {
	i := slices.IndexFunc(all.files, func(file instruction) bool { return file.Path == path.Clean(name) })
	if i < 0 {
		return "", false
	}
	return all.files[i].Text, true
}
