package change

import (
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/proof"
)

// CutShort names a JavaScript test file that ended before all its tests had run. Node reports such a file as passed.
func (c *Change) CutShort(check Ran) string {
	if check.Tests == nil || !known.OfFamily(source.Node).Calls.InScript.MatchString(c.textOf(check.Command)) {
		return ""
	}
	reported, asScript := set{}, set{}
	for _, t := range check.Tests.Cases {
		reported[labelKey(t.Declared)] = true
		asScript[path.Join(check.Command.Dir, t.File)] = t.Status == proof.Pass
	}
	for _, name := range c.trees[head].paths() {
		if language := source.Of(name, ""); language == nil || language.Family != source.Node || !c.policy.IsTestFile(name) {
			continue
		}
		text := c.trees[head].read(name)
		if !strings.Contains(text, "node:test") || !asScript[name] && !strings.Contains(text, "process.exit") {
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
	o := newOutline(source.Of(name, ""), text)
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
