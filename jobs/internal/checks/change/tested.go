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
	// isLayout matches what stands between tests and does nothing: an import, the start of a group, or its end.
	isLayout = regexp.MustCompile(`^(?:[\s})\];,]*$|(?:import|from|package) |(?:const|var|let) [^=]+= require\(|(?:describe|suite|context)\(|` +
		`(?:public |final )*class \w+|[\w ]+,$|\} from )`)
)

// staysInItsTests reports whether every line that the file gains lies in one of its tests, and looks harmless there.
func (f *file) staysInItsTests(tests []report.Case) bool {
	if f.text[head] == "" {
		return true
	}
	code, inTest, seen := f.language.Lines(f.text[head]), map[int]bool{}, set{}
	for _, t := range tests {
		if seen[t.Declared] {
			continue
		}
		seen[t.Declared] = true
		for _, span := range f.find(head, t).spans {
			for line := span[0]; line < span[1]; line++ {
				inTest[line] = true
			}
		}
	}
	for _, h := range f.hunks {
		for line := h.NewStart - 1; line < min(h.NewStart-1+len(h.Added), len(code)); line++ {
			text := strings.TrimSpace(code[line])
			if outlastsTest.MatchString(strings.TrimPrefix(text, "self.")) || !inTest[line] && !isLayout.MatchString(text) {
				return false
			}
		}
	}
	return len(f.hunks) > 0 // A file that was moved has none.
}
