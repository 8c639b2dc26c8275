package change

import (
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
	if path.Ext(name) == "" {
		return known.LanguageOf(name, t.read(name))
	}
	return known.LanguageOf(name, "")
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

// users yields the programs that refer to one. The first call reads every program once, to index them.
func (t *tree) users(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		m := asModule(name)
		candidates, refers := t.index()[indexKey(m.word)], m.isIn
		if private := t.privateNames(name); len(private) > 0 {
			candidates = t.packageOf(name)
			refers = func(_, code string) bool {
				bound := setOf(boundNames(code))
				return slices.ContainsFunc(private, func(word string) bool { return !bound[word] && hasWord(code, word) })
			}
		} else {
			candidates = slices.DeleteFunc(slices.Clone(candidates), m.isOwn)
		}
		for _, user := range candidates {
			if user != name && refers(user, t.code(user)) && !yield(user) {
				return
			}
		}
	}
}

// index lists, for the name of each program, the programs whose text has that name.
func (t *tree) index() map[string][]string {
	if t.indexed != nil {
		return t.indexed
	}
	t.indexed = map[string][]string{}
	programs := slices.DeleteFunc(slices.Clone(t.paths()), func(name string) bool { return !isProgram(name) })
	for _, name := range programs {
		t.indexed[indexKey(asModule(name).word)] = nil
	}
	for _, name := range programs {
		for word := range identifiers(t.read(name)) {
			if found, ok := t.indexed[word]; ok && (len(found) == 0 || found[len(found)-1] != name) {
				t.indexed[strings.Clone(word)] = append(found, name)
			}
		}
	}
	return t.indexed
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
	if c.isPlainlyProduct(f.path) || c.isTestedAPI(c.trees[f.trusted()], f.path) {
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
	isNamedAfter := func(test string) bool { return c.isTestCode(test) && subjectOf(test) == m.word }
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
