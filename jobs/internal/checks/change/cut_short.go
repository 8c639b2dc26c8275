package change

import (
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/proof"
)

// CutShort names a test file that ended before all its tests had run, and that its runner still reports as passed.
func (c *Change) CutShort(check Ran) string {
	for _, e := range known.Ecosystems {
		if check.Tests == nil || e.Source.MayEndUnseen == nil || !e.Calls.InScript.MatchString(c.textOf(check.Command)) {
			continue
		}
		if name := c.cutShortIn(e, check); name != "" {
			return name
		}
	}
	return ""
}

func (c *Change) cutShortIn(e *ecosystem.Ecosystem, check Ran) string {
	reported, asScript := set{}, set{}
	for _, t := range check.Tests.Cases {
		reported[labelKey(t.Declared)] = true
		asScript[path.Join(check.Command.Dir, t.File)] = t.Status == proof.Pass
	}
	for _, name := range c.trees[head].paths() {
		if language := known.LanguageOf(name, ""); language == nil || language.Family != e.Family() || !c.policy.IsTestFile(name) {
			continue
		}
		text := c.trees[head].read(name)
		if !e.Source.MayEndUnseen(text, asScript[name]) {
			continue
		}
		ran, missing := declaredIn(name, text, reported)
		if missing > 0 && (ran > 0 || asScript[name]) {
			return name
		}
	}
	return ""
}

// declaredIn counts the tests with fixed names that a file declares, by whether they were reported.
func declaredIn(name, text string, reported set) (ran, missing int) {
	o := newOutline(known.LanguageOf(name, ""), text)
	for label, declarations := range o.labels {
		switch {
		case strings.Contains(label, "${") || !slices.ContainsFunc(declarations, func(d declaration) bool { return d.called }):
		case reported[label]:
			ran++
		default:
			missing++
		}
	}
	return ran, missing
}
