package change

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/policy"
)

var (
	// testFramework matches code that imports a framework for tests, or does a runner's work by hand.
	testFramework = regexp.MustCompile("(?m)" + strings.Join(known.Frameworks, "|"))
	// These match a program whose entry point asserts, which is how C and scripts write a test.
	mainAsserts   = regexp.MustCompile(`(?s)\bint main ?\(.*\bassert ?\(`)
	scriptAsserts = regexp.MustCompile(`(?m)^assert\b`)
	entryPoint    = regexp.MustCompile(`\bint main ?\(`)
	// helperName and helperCode match what tests are built from. Products have such names too.
	helperName = regexp.MustCompile(`(?i)(?:^|[/_.-])(?:test|helper|mock|fake|stub|fixture|expect|golden|snapshot|` +
		`baseline|assert|harness|(?:spec|support|check|verify|matcher|want|answer|util|common|shared|compare|approx)s?(?:[/_.-]|$))|` +
		`(?:^|/)(?:cases|lib)\.`)
	helperCode = regexp.MustCompile(`(?im)(?:\b(?:def|fn|function|sub|const) |exports\.|^)` +
		`(?:assert|expect|check|verify|(?:is_?)?(?:same|equal|close|near|approx))\w* ?(?:\(.*\) ?[:{]|=)`)
	// computes matches code that does more than give names to literals.
	computes = regexp.MustCompile(`[\w)\]] ?\(|[$*/+%<>|&]|\b(?:if|for|while|import|from|use|echo|exit|print)\b`)
)

// suspect is a changed file that may belong to the tests, whatever its name says.
type suspect struct {
	*file
	mention mention
	// holdsTests is set when a runner says so, and looksLikeTests when only its text does.
	holdsTests, looksLikeTests bool
	// isTestProgram is set for the main file of one. A script may name it, but no product can be built on it.
	isTestProgram bool
	// isData is set when it has no behaviour of its own.
	isData bool
}

// Learn finds the tests, helpers and fixtures that their names do not give away, from what the runners reported on
// both sides and from which files refer to which. It returns the kinds that it changed, for [Change.Assume].
func (c *Change) Learn(reported []report.Case) map[string]Kind {
	suspects := c.suspects(reported)
	// Only the base can vouch for an old file: the change itself could add a mention to the product.
	var all []mention
	var bySide [2][]mention
	for _, s := range suspects {
		all = append(all, s.mention)
	}
	byTests := c.trees[head].mentioned(all, c.isTestCode)
	for _, s := range suspects {
		// Data that no test names is Support either way, and the search is spared.
		if s.language != nil || byTests[s.mention] {
			bySide[s.trusted()] = append(bySide[s.trusted()], s.mention)
		}
	}
	var byProduct [2]map[mention]bool
	for s, mentions := range bySide {
		byProduct[s] = c.trees[s].mentioned(mentions, func(name string) bool { return !c.isTestCode(name) })
	}
	learnt := map[string]Kind{}
	for _, s := range suspects {
		if kind := s.judge(byTests[s.mention], byProduct[s.trusted()][s.mention]); kind != s.kind {
			learnt[s.path] = kind
		}
	}
	for _, f := range c.files {
		if f.kind == Code && learnt[f.path] == "" && !f.inlineTestsChanged() && !c.used.files[f.path] && c.mayBeHelper(f) {
			learnt[f.path] = Support
		}
	}
	if len(learnt) == 0 {
		return nil
	}
	c.Assume(learnt)
	return learnt
}

// Assume gives some files the kinds that [Change.Learn] once found for them.
func (c *Change) Assume(kinds map[string]Kind) {
	for _, f := range c.files {
		if kind, ok := kinds[f.path]; ok {
			f.kind = kind
			f.inline = [2]source.Inline{}
		}
	}
	c.derive()
}

func (c *Change) isTestCode(name string) bool { return c.policy.IsTestFile(name) || c.used.files[name] }

func (c *Change) suspects(reported []report.Case) []suspect {
	named := c.namedAsTests(reported)
	var suspects []suspect
	for _, f := range c.files {
		if f.kind == Dependencies && c.isStrayManifest(f.path) {
			suspects = append(suspects, suspect{file: f, mention: asFile(f.path), isData: true})
		}
		if f.kind != Code && f.kind != Support || c.used.files[f.path] || f.inlineTestsChanged() {
			continue
		}
		s := suspect{file: f, mention: asFile(f.path), holdsTests: named[f.path] || policy.Match(c.used.loops, f.path), isData: true}
		if f.language == nil {
			suspects = append(suspects, s)
			continue
		}
		code, name := f.code(f.trusted()), f.path
		if inPackage(f.path) {
			name = path.Dir(name) // A package is imported whole, so the name of one of its files says nothing.
		}
		s.mention = asModule(f.path)
		s.holdsTests = s.holdsTests || slices.ContainsFunc(reported, func(t report.Case) bool { return c.declares(f, t) })
		s.isTestProgram = slices.ContainsFunc(reported, f.isBuiltInto)
		s.looksLikeTests = testFramework.MatchString(code) || mainAsserts.MatchString(code) ||
			!isCompiled(f.language) && scriptAsserts.MatchString(code)
		s.isData = holdsOnlyData(f.language, code)
		isMarked := s.looksLikeTests || s.isData || helperName.MatchString(name) || !inPackage(f.path) && helperCode.MatchString(code)
		if s.holdsTests || s.isTestProgram || isMarked && !c.isPlainlyProduct(f.path) {
			suspects = append(suspects, s)
		}
	}
	return suspects
}

// isStrayManifest reports whether a manifest or a lock file lies where no command starts and no workspace reaches.
func (c *Change) isStrayManifest(name string) bool {
	dir := path.Dir(name)
	if dir == "." || c.used.dirs[dir] || policy.Match([]string{"vendor", "requirements"}, name) {
		return false
	}
	return !slices.ContainsFunc(known.Ecosystems, func(e *ecosystem.Ecosystem) bool { return c.isMember(dir, ".", e.Manifests) })
}

// holdsOnlyData reports whether a program has no behaviour of its own.
func holdsOnlyData(language *source.Language, code string) bool {
	if language == nil || known.OfFamily(language.Family).Source.Packages != nil {
		return false
	}
	return language.Family == source.Declarative || code != "" && !computes.MatchString(withoutStrings(code))
}

// judge gives a suspect's kind, by who refers to it.
func (s suspect) judge(byTests, byProduct bool) Kind {
	switch {
	case s.isTestProgram:
		return Tests
	case s.holdsTests && byProduct, s.looksLikeTests && inPackage(s.path):
		return Support
	case byProduct:
		return s.kind
	case s.holdsTests || s.looksLikeTests || byTests:
		return Tests
	case s.isData:
		return Support
	}
	return s.kind
}

// namedAsTests returns the changed files that a runner reports as tests by their paths. One that another test refers to
// is left out, since a test may just as well be named after the file that it tries.
func (c *Change) namedAsTests(reported []report.Case) map[string]bool {
	var mentions []mention
	for _, f := range c.files {
		if f.mayBeProduct() && f.rules().InlineTests == nil && slices.ContainsFunc(reported, f.isScriptOf) {
			mentions = append(mentions, mention{f.path, f.path})
		}
	}
	tried := c.trees[head].mentioned(mentions, c.policy.IsTestFile)
	named := map[string]bool{}
	for _, m := range mentions {
		named[m.file] = !tried[m]
	}
	return named
}

// declares reports whether a program's file has the source of a reported test.
func (c *Change) declares(f *file, t report.Case) bool {
	if t.File != "" || f.rules().InlineTests != nil || inPackage(f.path) || f.isDoctestOf(t) {
		return false
	}
	s := f.trusted()
	if runnerNames(f.path, t) {
		return len(f.outline(s).functions[t.Declared]) > 0 || len(f.outline(s).calls(t.Declared)) > 0
	}
	return t.Suite == "" && len(f.outline(s).calls(t.Declared)) > 0
}

// isBuiltInto reports whether a file is the main one of a program that a runner reports as a test, as CTest does. The
// product's own program can be such a test too, so the name must say what it is.
func (f *file) isBuiltInto(t report.Case) bool {
	stem := strings.TrimSuffix(path.Base(f.path), path.Ext(f.path))
	return t.Declared == stem && strings.Contains(strings.ToLower(stem), "test") && entryPoint.MatchString(f.code(f.trusted()))
}
