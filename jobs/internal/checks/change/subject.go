package change

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
)

var (
	// testAffix matches what a test's file name adds to the name of the program that it tries.
	testAffix  = regexp.MustCompile(`^test[_-]|[._-]?(?i:test|spec)s?$`)
	entryPoint = regexp.MustCompile(`__main__|\bargv\b|\bARGV\b|\$\{?[1@]|\bmain ?\(`)
	// declaring matches a function, a class, or a name that is bound at the start of a line.
	declaring = regexp.MustCompile(`(?m)(?:\b(?:func|def|fn|function|sub|fun|class|struct|module) +|\bexports\.|` +
		`^(?:export +)?(?:const|let|var) +)(\w+)|^(\w+) *(?:=[^=]|\(\) *\{)`)
	// binding matches the names that a line gives a value.
	binding = regexp.MustCompile(`(\w+|\{[\w, ]+\}) *(?:=[^=>]|from ['"])|\bas (\w+)`)
	// wholePackage matches the import of a package by its folder, which names none of its files.
	wholePackage = regexp.MustCompile(`(?m)^.*['"](?:\.\.?/)*\.\.?/?['"].*$`)
)

// subjectOf is the name of the program that a test is named after, if there is one.
func subjectOf(test string) string {
	return testAffix.ReplaceAllString(strings.TrimSuffix(path.Base(test), path.Ext(test)), "")
}

// signs are what the base's names and its manifest say of the product.
type signs struct {
	// subjects are the names that tests are named after.
	subjects    set
	entryPoints string
	programs    int
}

func (c *Change) readSigns() *signs {
	s := &signs{subjects: set{}}
	for _, e := range known.Ecosystems {
		if e.Source.EntryPoints != nil {
			s.entryPoints += e.Source.EntryPoints(c.trees[base].read) + "\n"
		}
	}
	for _, name := range c.trees[base].paths() {
		switch {
		case c.isTestCode(name):
			if testAffix.MatchString(strings.TrimSuffix(path.Base(name), path.Ext(name))) {
				s.subjects[subjectOf(name)] = true
			}
		case known.LanguageOf(name, "") != nil || strings.HasPrefix(name, "bin/"):
			s.programs++
		}
	}
	return s
}

// isPlainlyProduct outweighs the marks of a helper by what the base shows: the file is a package's entry point, a test
// is named after it, or there is no other program that the tests could be about.
func (c *Change) isPlainlyProduct(name string) bool {
	if c.signs == nil {
		c.signs = c.readSigns()
	}
	word := asModule(name).word
	if word == "main" || hasWord(c.signs.entryPoints, name) || c.signs.subjects[word] {
		return true
	}
	others := c.signs.programs
	if known.LanguageOf(name, "") != nil || strings.HasPrefix(name, "bin/") {
		others--
	}
	text := c.trees[base].read(name)
	return others == 0 && text != "" && !holdsOnlyData(known.LanguageOf(name, text), c.trees[base].code(name))
}

// isAbout reports whether a test file tries a program for its own sake. A helper is only ever used on the way to
// something else, so what shows it is a name in common, or a test that reaches no other program.
func (c *Change) isAbout(t *tree, test, program string) bool {
	word := asModule(program).word
	if subjectOf(test) == word || path.Base(path.Dir(test)) == word && !inPackage(test) {
		return true
	}
	testCode, ownCode := t.code(test), t.code(program)
	// others are the words by which the test file can reach anything but the program.
	others := boundNames(strings.Join(wholePackage.FindAllString(testCode, -1), "\n"))
	var namesAnother, wraps bool
	for _, name := range t.paths() {
		language, m := known.LanguageOf(name, ""), asModule(name)
		if name == test || name == program || language == nil {
			continue
		}
		if !c.isTestCode(name) {
			namesAnother = namesAnother || subjectOf(test) == m.word
			// A program in one folder with those that it calls is the top of a package, and no wrapper for tests.
			beside := path.Dir(program) != "." && strings.HasPrefix(name, path.Dir(program)+"/")
			wraps = wraps || !beside && hasWord(ownCode, m.word) && m.isIn(program, ownCode)
			if isCompiled(language) && !isCompiled(known.LanguageOf(program, "")) && !isCompiled(known.LanguageOf(test, "")) {
				return false // A script can run what was built under any name.
			}
		}
		if m.word != word && hasWord(testCode, m.word) || m.isOwn(test) || isFixtureFileOf(name, test) {
			others = append(append(others, m.word), declaredNames(t.code(name))...)
		}
	}
	if wraps && (namesAnother || !entryPoint.MatchString(ownCode)) {
		return false
	}
	if !hasAnyWord(testCode, others) {
		return !namesAnother
	}
	text := t.read(test)
	return newOutline(known.LanguageOf(test, text), text).triesAlone(append(declaredNames(ownCode), word), others)
}

func isCompiled(language *source.Language) bool {
	return language != nil && (language.Family == source.C || known.OfFamily(language.Family).Source.Compiled)
}

func declaredNames(code string) (names []string) {
	for _, m := range declaring.FindAllStringSubmatch(code, -1) {
		names = append(names, m[1]+m[2])
	}
	return names
}

func boundNames(code string) (names []string) {
	for _, m := range binding.FindAllStringSubmatch(code, -1) {
		names = slices.AppendSeq(names, identifiers(m[1]+m[2]))
	}
	return names
}

// isFixtureFileOf reports whether a runner hands a test the fixtures of a file, with no import.
func isFixtureFileOf(name, test string) bool {
	return known.SourceOf(name).Hooks[path.Base(name)] != nil && (path.Dir(name) == "." || strings.HasPrefix(test, path.Dir(name)+"/"))
}

// triesAlone reports whether some test has one of a program's words and none that leads elsewhere. The file's own
// functions may lead elsewhere too, and so does whatever it binds to such a word. In a script each assertion is a test.
func (o *outline) triesAlone(own, others []string) bool {
	var starts []declaration
	for name, declared := range o.functions {
		if strings.HasPrefix(strings.ToLower(name), "test") {
			starts = append(starts, declared...)
		} else {
			others = append(others, name)
		}
	}
	for _, declared := range o.labels {
		starts = append(starts, slices.DeleteFunc(slices.Clone(declared), func(d declaration) bool { return !d.called })...)
	}
	if len(starts) == 0 {
		starts = slices.DeleteFunc(o.words("assert"), func(d declaration) bool { return importWords.MatchString(o.code[d.line]) })
	}
	outside := slices.Clone(o.code)
	var tests []string
	for _, d := range starts {
		start, end := o.blockStart(d.line), o.blockEnd(d.line)
		tests = append(tests, strings.Replace(strings.Join(o.code[start:end], "\n"), d.spelling, "", 1))
		clear(outside[start:end])
	}
	for _, line := range outside {
		if hasAnyWord(line, others) {
			others = append(others, boundNames(line)...)
		}
	}
	return slices.ContainsFunc(tests, func(test string) bool { return hasAnyWord(test, own) && !hasAnyWord(test, others) })
}
