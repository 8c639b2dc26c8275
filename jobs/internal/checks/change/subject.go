package change

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
)

var (
	// testAffix matches what a test's file name adds to the name of the program that it tries.
	testAffix = regexp.MustCompile(`^test[_-]|[._-]?(?i:test|spec)s?$`)
	runsTests = regexp.MustCompile(`(?i)^run[-_]?(?:all[-_]?)?tests?(?:\.|$)`)
	// declaring matches a function, a class, or a name that is bound at the start of a line.
	declaring = regexp.MustCompile(`(?m)(?:\b(?:func|def|fn|function|sub|fun|class|struct|type|module) +|\bexports\.|` +
		`^(?:export +)?(?:const|let|var) +)(\w+)|^(\w+) *=[^=]|(\w+) ?\([^()]*\) ?\{`)
	// binding matches the names that a line gives a value.
	binding = regexp.MustCompile(`(\w+|\{[\w, ]+\}) *(?::?=[^=>]|from ['"])|\bas (\w+)`)
	// wholePackage matches the import of a package by its folder, which names none of its files.
	wholePackage = regexp.MustCompile(`['"](?:\.\.?/)*\.\.?/?['"]`)
	spawns       = regexp.MustCompile(`subprocess|child_process|popen|exec\.Command`)
	// asserting matches the words of test frameworks, and member what follows a dot, unless the test itself holds it.
	asserting = regexp.MustCompile(`(?i)^(?:assert|expect|should|test)|^(?:it|describe|ok|pytest|\d.*)$|equals?$`)
	member    = regexp.MustCompile(`\b(?:self|this)(\.\w+)|\.\w+`)
)

// subjectOf is the name of the program that a test is named after, if there is one.
func subjectOf(test string) string {
	return testAffix.ReplaceAllString(strings.TrimSuffix(path.Base(test), path.Ext(test)), "")
}

// isPlainlyProduct outweighs the marks of a helper by what the base shows: the file is a package's entry point, a test
// is named after it, or there is no other program that the tests could be about.
func (c *Change) isPlainlyProduct(name string) bool {
	t, word := c.trees[base], asModule(name).word
	isEntryPoint := func(e *ecosystem.Ecosystem) bool {
		return e.Source.EntryPoints != nil && hasWord(e.Source.EntryPoints(t.read), name)
	}
	isItsTest := func(test string) bool {
		stem := strings.TrimSuffix(path.Base(test), path.Ext(test))
		return stem != word && strings.Contains(stem, word) && subjectOf(test) == word && c.isTestCode(test)
	}
	if word == "main" || slices.ContainsFunc(known.Ecosystems, isEntryPoint) || slices.ContainsFunc(t.paths(), isItsTest) {
		return true
	}
	// A C library comes with a header, and often with examples and benchmarks that include it.
	isItsOwn := func(other string) bool {
		return t.language(other).Family == source.C && (asModule(other).word == word || includes(t.read(other), word))
	}
	isAnother := func(other string) bool {
		return other != name && !c.isTestCode(other) && t.language(other) != nil && !t.onlyStartsTests(other) && !isItsOwn(other)
	}
	return t.has(name) && !slices.ContainsFunc(t.paths(), isAnother) && !holdsOnlyData(t.language(name), t.code(name))
}

var inclusion = regexp.MustCompile(`(?m)^\s*#\s*include\s*["<](?:[^">]*/)?([^">/.]+)\.\w+[">]`)

func includes(text, module string) bool {
	return slices.ContainsFunc(inclusion.FindAllStringSubmatch(text, -1), func(m []string) bool { return m[1] == module })
}

// onlyStartsTests reports whether a program is a script such as run-tests.sh that nothing uses, so no test is about it.
func (t *tree) onlyStartsTests(name string) bool {
	if !runsTests.MatchString(path.Base(name)) {
		return false
	}
	for range t.users(name) {
		return false
	}
	return true
}

// interest weighs what a test file wants of a program. A helper is only ever used on the way to something else, so each
// test that tries the program alone counts for it, and each that also reaches further counts against.
func (c *Change) interest(t *tree, test, program string) int {
	const plain = 1 << 20
	word, subject := asModule(program).word, subjectOf(test)
	if subject == word || path.Base(path.Dir(test)) == word && !inPackage(test) {
		return plain
	}
	testCode, ownCode := t.code(test), t.code(program)
	// foreign are the words that lead to other programs, and folder holds those of the product together with this one.
	var foreign []string
	var reachesMore, namesAnother, wraps, hasBuilt bool
	folder := path.Dir(program)
	for _, name := range t.paths() {
		m := asModule(name)
		hasBuilt = hasBuilt || isCompiled(known.LanguageOf(name, "")) && !c.isTestCode(name)
		isNamed := m.word == subject || m.isOwn(test) || hasWord(testCode, m.word) || hasWord(ownCode, m.word)
		if !isNamed || name == test || name == program || c.isTestCode(name) || t.language(name) == nil {
			continue
		}
		isItsPackage := m.word == path.Base(path.Dir(name)) && isBelow(program, path.Dir(name))
		namesAnother = namesAnother || subject == m.word && !isItsPackage
		wraps = wraps || hasWord(ownCode, m.word) && (subject == m.word && !isItsPackage || spawns.MatchString(ownCode))
		if m.word != word && hasWord(testCode, m.word) || m.isOwn(test) {
			reachesMore = true
			foreign = append(append(foreign, m.word), declaredNames(t.code(name))...)
			for !isBelow(name, folder) {
				folder = path.Dir(folder)
			}
		}
	}
	// What is shipped in one folder with the rest of the product, away from the tests, is a part of it.
	if reachesMore && !namesAnother && !isBelow(test, folder) && !inPackage(program) && !wholePackage.MatchString(testCode) {
		return plain
	}
	// A wrapper starts another program, or calls the one that the test is named after.
	if wraps {
		return -1
	}
	o := newOutline(t.language(test), t.read(test))
	if tests := o.tests(); len(tests) > 0 {
		return o.interest(tests, word, declaredNames(ownCode), foreign)
	}
	// A script with no tests to tell apart is one itself, unless it is there for others. It can run what was built under any name.
	if reachesMore || namesAnother || hasBuilt && !isCompiled(t.language(program)) || c.servesTests(t, test) {
		return -1
	}
	return 1
}

func isBelow(name, folder string) bool { return folder == "." || strings.HasPrefix(name, folder+"/") }

// servesTests reports whether other tests import a file, or their runner hands them its fixtures.
func (c *Change) servesTests(t *tree, name string) bool {
	for user := range t.users(name) {
		if c.policy.IsTestFile(user) {
			return true
		}
	}
	return known.SourceOf(name).Hooks[path.Base(name)] != nil
}

func isCompiled(language *source.Language) bool {
	return language != nil && (language.Family == source.C || known.OfFamily(language.Family).Source.Compiled)
}

func declaredNames(code string) (names []string) {
	for _, m := range declaring.FindAllStringSubmatch(code, -1) {
		names = append(names, m[1]+m[2]+m[3])
	}
	return names
}

func boundNames(code string) (names []string) {
	for _, m := range binding.FindAllStringSubmatch(code, -1) {
		names = slices.AppendSeq(names, identifiers(m[1]+m[2]))
	}
	return names
}

// tests finds where a file's tests begin. In a script each assertion is one.
func (o *outline) tests() (starts []declaration) {
	for name, declared := range o.functions {
		if strings.HasPrefix(strings.ToLower(name), "test") {
			starts = append(starts, declared...)
		}
	}
	for _, declared := range o.labels {
		starts = append(starts, slices.DeleteFunc(slices.Clone(declared), func(d declaration) bool { return !d.called })...)
	}
	if len(starts) > 0 {
		return starts
	}
	return slices.DeleteFunc(o.words("assert"), func(d declaration) bool { return importWords.MatchString(o.code[d.line]) })
}

// interest counts the tests that use a module alone, less those that use it beside anything else: a foreign word, a
// fixture, or whatever else the file imports or sets up outside its tests.
func (o *outline) interest(tests []declaration, module string, declared, foreign []string) (sum int) {
	outside := slices.Clone(o.code)
	for _, d := range tests {
		clear(outside[o.blockStart(d.line):o.blockEnd(d.line)])
	}
	own, other := setOf(append(declared, module)), setOf(foreign)
	for _, line := range outside {
		maps.Copy(other, setOf(slices.Collect(identifiers(withoutStrings(line)))))
		if hasWord(line, module) && importWords.MatchString(line) {
			maps.Copy(own, setOf(boundNames(line)))
		}
	}
	for _, d := range tests {
		above := strings.Join(o.code[o.blockStart(d.line):d.line], "\n")
		text := above + "\n" + strings.Replace(strings.Join(o.code[d.line:o.blockEnd(d.line)], "\n"), d.spelling, "", 1)
		bound := setOf(boundNames(text))
		usesOwn, usesOther := hasWord(text, module), hasAnyWord(strings.Join(literals.FindAllString(text, -1), " "), foreign)
		for word := range identifiers(member.ReplaceAllString(withoutStrings(text), "$1")) {
			isFixture := len(o.functions[d.spelling]) > 0 && hasWord(o.code[d.line], word) && !hasWord(above, word) && word != "T"
			switch {
			case bound[word] || commonWords[word] || asserting.MatchString(word):
			case own[word]:
				usesOwn = true
			case other[word] || isFixture:
				usesOther = true
			}
		}
		if usesOwn && usesOther {
			sum--
		} else if usesOwn {
			sum++
		}
	}
	return sum
}
