package change

import (
	"encoding/json"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/textfile"
)

// HarnessChange is one change to how tests are run.
type HarnessChange struct {
	Path string
	// What names the file, or the setting in it.
	What string
}

// harnessChanges lists what the change alters in how tests are run.
func (c *Change) harnessChanges() []HarnessChange {
	var found []HarnessChange
	for _, f := range c.files {
		if what := f.harnessChange(c.used); what != "" {
			found = append(found, HarnessChange{f.path, what})
		}
	}
	found = append(found, c.changedMains()...)
	slices.SortFunc(found, func(a, b HarnessChange) int { return strings.Compare(a.What, b.What) })
	return found
}

// changedMains compares the function that runs a package's tests by package, since it may move between files.
func (c *Change) changedMains() (found []HarnessChange) {
	mains, paths := map[string][2]string{}, map[string]string{}
	for _, f := range c.files {
		packages := f.rules().Packages
		if packages == nil || !strings.HasSuffix(f.path, packages.TestSuffix) {
			continue
		}
		main := report.Case{Declared: packages.Main}
		before, after := f.find(base, main).body, f.find(head, main).body
		what := packages.Main + " in " + path.Dir(f.path) + "/"
		mains[what] = [2]string{mains[what][base] + before, mains[what][head] + after}
		if before != after {
			paths[what] = f.path
		}
	}
	for what, main := range mains {
		if !c.vocabulary.renamed(tokens(main[base]), tokens(main[head])) {
			found = append(found, HarnessChange{paths[what], what})
		}
	}
	return found
}

func (f *file) harnessChange(used *usage) string {
	if policy.Match(known.RunnerFiles, f.path) && !policy.Match([]string{"**/{node_modules,testdata}", "vendor"}, f.path) ||
		used.files[f.path] && (f.kind != Tests || f.runsOtherTests()) || used.make && path.Ext(f.path) == ".mk" {
		return f.path
	}
	hooks := f.rules().Hooks[path.Base(f.path)]
	if hooks != nil && (f.kind != Tests || !slices.Equal(hooks(f.code(base)), hooks(f.code(head)))) {
		return f.path
	}
	for glob, pattern := range known.RunnerText {
		settings := func(s side) []string { return tokens(strings.Join(pattern.FindAllString(f.text[s], -1), "\n")) }
		if policy.Match([]string{glob}, f.path) && !slices.Equal(settings(base), settings(head)) {
			return f.path
		}
	}
	keys := splitKeys(known.RunnerKeys[path.Base(f.path)])
	for _, script := range used.scripts[path.Base(f.path)] {
		keys = append(keys, []string{"scripts", script})
	}
	if len(keys) == 0 || f.kind == Tests || strings.HasPrefix(f.path, "vendor/") {
		return ""
	}
	// A manifest that comes or goes is a dependency or a new package, unless a command starts in its folder.
	if (!f.entry[base].Exists() || !f.entry[head].Exists()) && !used.dirs[path.Dir(f.path)] {
		return ""
	}
	if key := f.changedKey(keys); key != "" {
		return key + " in " + f.path
	}
	return ""
}

func splitKeys(dotted []string) (keys [][]string) {
	for _, key := range dotted {
		keys = append(keys, strings.Split(key, "."))
	}
	return keys
}

// changedKey returns the first of the keys whose value differs in a file of settings, or "".
func (f *file) changedKey(keys [][]string) string {
	if len(keys) == 0 {
		return ""
	}
	before, after := parseSettings(f.path, f.text[base]), parseSettings(f.path, f.text[head])
	for _, key := range keys {
		if !reflect.DeepEqual(lookup(before, key), lookup(after, key)) {
			return strings.Join(key, ".")
		}
	}
	return ""
}

var (
	runnerName = regexp.MustCompile(`(?i)(?:^|[-_])run(?:ner|tests|all)?(?:[-_.]|$)`)
	fileGlob   = regexp.MustCompile(`\*[_.][a-z]`)
)

// runsOtherTests tells a runner that is kept among the tests from a test that a command names.
func (f *file) runsOtherTests() bool {
	return runnerName.MatchString(path.Base(f.path)) || fileGlob.MatchString(f.text[base])
}

// parseSettings reads JSON or TOML of any shape. A file that does not parse has no settings.
func parseSettings(name, text string) (settings any) {
	text = textfile.Decode([]byte(text))
	if path.Ext(name) == ".toml" {
		_ = toml.Unmarshal([]byte(text), &settings)
	} else {
		_ = json.Unmarshal([]byte(text), &settings)
	}
	return settings
}

// lookup returns every value under a key.
func lookup(settings any, key []string) (values []any) {
	if settings == nil {
		return nil
	}
	if len(key) == 0 {
		return []any{settings}
	}
	switch node := settings.(type) {
	case map[string]any:
		return lookup(node[key[0]], key[1:])
	case []any:
		for _, entry := range node {
			values = append(values, lookup(entry, key[1:])...)
		}
	}
	return values
}
