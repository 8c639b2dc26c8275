package change

import (
	"io/fs"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
)

// isProgram goes by the name alone. A file with no extension may be a script.
func isProgram(name string) bool { return path.Ext(name) == "" || known.LanguageOf(name, "") != nil }

// language is nil for what is not a program.
func (t *tree) language(name string) *source.Language {
	if path.Ext(name) == "" && t.mayBeScript(name) {
		return known.LanguageOf(name, t.read(name))
	}
	return known.LanguageOf(name, "")
}

// mayBeScript spares reading the built programs that some repositories hold.
func (t *tree) mayBeScript(name string) bool {
	const maxScript = 1 << 20
	info, err := fs.Stat(t.files, name)
	return err == nil && info.Size() <= maxScript
}

func (t *tree) code(name string) string {
	text := t.read(name)
	return known.LanguageOf(name, text).Code(text)
}

func identifiers(text string) iter.Seq[string] {
	return strings.FieldsFuncSeq(text, func(r rune) bool { return r < 0x80 && !isWordByte(byte(r)) })
}

// indexKey is the first identifier of a word, which any text that has the word has too.
func indexKey(word string) string {
	for key := range identifiers(word) {
		return key
	}
	return ""
}

// users yields the programs that refer to one, the nearest first, since one of those mostly settles what it is for.
func (t *tree) users(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		m := asModule(name)
		candidates := t.mayUse(name)
		refers := func(user string) bool {
			return !m.isOwn(user) && t.modulesIn(user)[indexKey(m.word)] && m.isIn(user, t.code(user))
		}
		if private := t.privateNames(name); len(private) > 0 {
			candidates = t.packageOf(name)
			refers = func(user string) bool {
				code := t.code(user)
				return slices.ContainsFunc(private, func(word string) bool {
					return hasWord(code, word) && !slices.Contains(boundNames(code), word)
				})
			}
		}
		for _, user := range candidates {
			if user != name && refers(user) && !yield(user) {
				return
			}
		}
	}
}

// mayUse lists the programs that could refer to one. A compiled program is taken to use another language's only from the
// same folder or the one above, which spares reading most of a large repository.
func (t *tree) mayUse(name string) []string {
	var near, far, unnamed []string
	own, dir := t.language(name), path.Dir(name)
	for _, other := range t.paths() {
		language := known.LanguageOf(other, "")
		switch {
		case !isProgram(other):
		case path.Dir(other) == dir || path.Dir(other) == path.Dir(dir):
			near = append(near, other)
		case language == nil:
			unnamed = append(unnamed, other)
		case !isCompiled(language) || own != nil && language.Family == own.Family:
			far = append(far, other)
		}
	}
	return slices.Concat(near, far, unnamed)
}

// modulesIn returns the names of programs that a file's text has. Each file is read once, however many are asked about.
func (t *tree) modulesIn(name string) set {
	if t.modules == nil {
		t.modules = map[string]string{}
		for _, program := range t.paths() {
			key := indexKey(asModule(program).word)
			t.modules[key] = key
		}
	}
	if t.named[name] == nil && (path.Ext(name) != "" || t.mayBeScript(name)) {
		t.named[name] = set{}
		for word := range identifiers(t.read(name)) {
			if key, ok := t.modules[word]; ok {
				t.named[name][key] = true
			}
		}
	}
	return t.named[name]
}

// packageOf lists the files of the package that one is in.
func (t *tree) packageOf(name string) []string {
	return slices.DeleteFunc(slices.Clone(t.paths()), func(other string) bool { return !mention{file: name}.isOwn(other) })
}

// privateNames lists what a file of a package declares, if only that package can reach any of it.
func (t *tree) privateNames(name string) []string {
	if !inPackage(name) {
		return nil
	}
	return known.SourceOf(name).Packages.PrivateNames(t.read(name))
}

func hasAnyWord(text string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return hasWord(text, word) })
}

// servesOnlyTests reports whether a program is used, and all its uses lead to tests that are about something else.
// Nothing then shows that it belongs to the product, whatever it is called.
func (c *Change) servesOnlyTests(t *tree, name string, seen set) bool {
	if seen[name] {
		return true
	}
	seen[name] = true
	if c.isPlainlyProduct(name) || c.isTestedAPI(t, name) {
		return false
	}
	used, interest := false, 0
	for user := range t.users(name) {
		used = true
		if c.isTestCode(user) {
			interest += c.interest(t, user, name)
		} else if !c.servesOnlyTests(t, user, seen) {
			return false
		}
	}
	return used && interest <= 0
}

// isTestedAPI reports whether a file exports something from a package that has tests of its own.
func (c *Change) isTestedAPI(t *tree, name string) bool {
	return inPackage(name) && len(t.privateNames(name)) == 0 &&
		(path.Dir(name) == "." || slices.ContainsFunc(t.packageOf(name), c.isTestCode))
}

// mayBeHelper asks the base, unless nothing there uses the file: the change itself could add a use to the product.
func (c *Change) mayBeHelper(f *file) bool {
	if c.isTestedAPI(c.trees[f.trusted()], f.path) || c.isPlainlyProduct(f.path) {
		return false
	}
	if f.entry[base].Exists() {
		for range c.trees[base].users(f.path) {
			return c.servesOnlyTests(c.trees[base], f.path, set{})
		}
	}
	return c.servesOnlyTests(c.trees[head], f.path, set{})
}

// Unreached lists the changed programs to which no test leads, as far as the text shows. Only a run can tell whether a
// check loads or reads them all the same. Examples and type declarations do not run as the product, and most
// compilers take in all of a project.
func (c *Change) Unreached() []string {
	var names []string
	for _, f := range c.files {
		if f.kind != Code || !f.entry[head].Exists() || f.language == nil || isInert.MatchString(f.path) {
			continue
		}
		isBuiltWhole := isCompiled(f.language) && f.language.Family != source.C
		if !isBuiltWhole && !c.isPlainlyTested(f.path) && !c.isReached(f.path, set{}) {
			names = append(names, f.path)
		}
	}
	return names
}

// IsNew reports whether the base lacks a file.
func (c *Change) IsNew(name string) bool { return !c.trees[base].has(name) }

// isPlainlyTested spares most changes the index.
func (c *Change) isPlainlyTested(name string) bool {
	m := asModule(name)
	isNamedAfter := func(test string) bool {
		return strings.Contains(test, m.word) && subjectOf(test) == m.word && c.isTestCode(test)
	}
	return c.trees[head].mentioned([]mention{m}, isNamedAfter)[m]
}

var isInert = regexp.MustCompile(`^(?:docs?|examples?)/|\.d\.[cm]?ts$|\.pyi$`)

// indented matches the lines that may lie in a function which is never called.
var indented = regexp.MustCompile(`(?m)^[ \t].*$`)

func (c *Change) isReached(name string, seen set) bool {
	if seen[name] {
		return false
	}
	seen[name] = true
	for user := range c.trees[head].users(name) {
		if c.isTestCode(user) || asModule(name).isIn(user, indented.ReplaceAllString(c.trees[head].read(user), "")) && c.isReached(user, seen) {
			return true
		}
	}
	return false
}
