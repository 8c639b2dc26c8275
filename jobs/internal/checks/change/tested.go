package change

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
)

// TestedPackages lists the packages whose tests changed. It returns nothing when a change could reach other packages'
// tests too, as a fixture or a shared helper could.
func (c *Change) TestedPackages() []string {
	var packages []string
	for _, name := range c.TestFiles(false) {
		kind := known.SourceOf(name).Packages
		if kind == nil || !strings.HasSuffix(name, kind.TestSuffix) {
			return nil
		}
		own := c.trees[head].suite(kind, path.Dir(name))
		if c.trees[base].suite(kind, path.Dir(name)) != own {
			return nil
		}
		packages = append(packages, own)
	}
	slices.Sort(packages)
	return slices.Compact(packages)
}

// TestsInChangedFiles picks, from the tests that each side reported, those of the changed test files, each with its file
// as the source. It returns nothing when the change could reach other tests too: through a file that holds no test, one
// that another refers to, or a line that may leave something behind in the runner's process.
func (c *Change) TestsInChangedFiles(onBase, onHead []report.Case) (old, now []report.Case) {
	var picked [2][]report.Case
	for _, f := range c.files {
		if f.kind != Tests && !f.inlineTestsChanged() {
			continue
		}
		if f.kind != Tests || f.language == nil || c.isUsed(f) {
			return nil, nil
		}
		var own [2][]report.Case
		for s, reported := range [][]report.Case{base: onBase, head: onHead} {
			for _, t := range reported {
				if t.Suite != "" && runnerNames(f.path, t) {
					t.Source = f.path
					own[s] = append(own[s], t)
				}
			}
			if f.entry[s].Exists() != (len(own[s]) > 0) {
				return nil, nil
			}
			picked[s] = append(picked[s], own[s]...)
		}
		if !f.staysInItsTests(own[head]) {
			return nil, nil
		}
	}
	return picked[base], picked[head]
}

// LoneTestFiles lists the changed test files. It returns nothing if one is new, gone or used by another, or if inline tests changed.
func (c *Change) LoneTestFiles() (names []string) {
	for _, f := range c.files {
		if f.inlineTestsChanged() && f.kind != Tests || f.kind == Tests && (f.text[base] == "" || f.text[head] == "" || c.isUsed(f)) {
			return nil
		} else if f.kind == Tests {
			names = append(names, f.path)
		}
	}
	return names
}

// DeclaredInChangedFiles returns the names under which the changed files declare the tests that either side reported. A
// test whose name is computed cannot be found that way, so it returns nothing unless every changed line of the tests
// lies in one that was, and looks harmless there.
func (c *Change) DeclaredInChangedFiles(onBase, onHead []report.Case) []string {
	var names []string
	for _, f := range c.files {
		if f.kind != Tests && !f.inlineTestsChanged() {
			continue
		}
		if f.language == nil || len(f.hunks) == 0 || f.kind == Tests && c.isUsed(f) {
			return nil
		}
		for s, reported := range map[side][]report.Case{base: onBase, head: onHead} {
			if f.text[s] == "" {
				continue
			}
			own := slices.DeleteFunc(slices.Clone(reported), func(t report.Case) bool {
				return t.Declared == "" || t.File != "" || !strings.Contains(f.text[s], t.Declared) || len(f.find(s, t).spans) == 0
			})
			if len(own) == 0 || !f.changesOnly(s, own) {
				return nil
			}
			for _, t := range own {
				names = append(names, t.Declared)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// changesOnly reports whether the lines of tests that one side has alone lie in some tests. A file that is new, or
// gone, has no others that its imports could affect.
func (f *file) changesOnly(s side, tests []report.Case) bool {
	text, isIdle := f.text[s], isBlank
	if f.kind != Tests {
		text = f.inline[s].TestsInPlace()
	} else if f.text[base] == "" || f.text[head] == "" {
		isIdle = isLayout
	}
	return f.keepsTo(s, text, tests, isIdle)
}

func (c *Change) isUsed(f *file) bool {
	for range c.trees[head].users(f.path) {
		return true
	}
	return false
}

var (
	// outlastsTest matches a line that may change what a later test sees.
	outlastsTest = regexp.MustCompile(`(?i)^(?:[a-z_]\w*\.)+[\w\[\]"']+ *[-+|]?=[^=]|setattr|\.start\(\)|environ|process\.env|setProperty|` +
		`\bglobal|prototype|defineProperty|sys\.(?:modules|path)|define_method|class_eval|\bstatic [\w<>]+ \w+ *=|reload\(`)
	// isBlank matches a line that only ends something.
	isBlank = regexp.MustCompile(`^[\s})\];,]*$`)
	// isLayout matches what stands between tests and does nothing: an import, the start of a group, or its end.
	isLayout = regexp.MustCompile(`^(?:[\s})\];,]*$|(?:import|from|package|use) |(?:const|var|let) [^=]+= require\(|(?:describe|suite|context)\(|` +
		`(?:public |final )*class \w+|[\w ]+,$|\} from )`)
)

// staysInItsTests reports whether every line that the file gains lies in one of its tests, and looks harmless there.
func (f *file) staysInItsTests(tests []report.Case) bool {
	// A file that was moved has no hunks.
	return f.text[head] == "" || len(f.hunks) > 0 && f.keepsTo(head, f.text[head], tests, isLayout)
}

// keepsTo reports whether each line that only one side has is in one of some tests or does nothing, going by a text of that side.
func (f *file) keepsTo(s side, text string, tests []report.Case, isIdle *regexp.Regexp) bool {
	code, inTest, seen := f.language.Lines(text), map[int]bool{}, set{}
	for _, t := range tests {
		if seen[t.Declared] {
			continue
		}
		seen[t.Declared] = true
		for _, span := range f.find(s, t).spans {
			for line := span[0]; line < span[1]; line++ {
				inTest[line] = true
			}
		}
	}
	for _, h := range f.hunks {
		first, count := h.NewStart-1, len(h.Added)
		if s == base {
			first, count = h.OldStart-1, len(h.Removed)
		}
		for line := first; line < min(first+count, len(code)); line++ {
			text := strings.TrimSpace(code[line])
			if outlastsTest.MatchString(strings.TrimPrefix(text, "self.")) || !inTest[line] && !isIdle.MatchString(text) {
				return false
			}
		}
	}
	return true
}
