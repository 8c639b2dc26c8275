package change

import (
	"encoding/json"
	"fmt"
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
	// TestMain is compared by package, since it may move between files.
	mains, paths := map[string][2]string{}, map[string]string{}
	for _, f := range c.files {
		if dir := path.Dir(f.path); strings.HasSuffix(f.path, "_test.go") {
			before, after := f.find(base, report.Case{Declared: "TestMain"}), f.find(head, report.Case{Declared: "TestMain"})
			mains[dir] = [2]string{mains[dir][base] + before.body, mains[dir][head] + after.body}
			if before.body != after.body {
				paths[dir] = f.path
			}
		}
	}
	for dir, main := range mains {
		if !c.vocabulary.renamed(tokens(main[base]), tokens(main[head])) {
			found = append(found, HarnessChange{paths[dir], "TestMain in " + dir + "/"})
		}
	}
	slices.SortFunc(found, func(a, b HarnessChange) int { return strings.Compare(a.What, b.What) })
	return found
}

var (
	pythonStatement = regexp.MustCompile(`(?m)^[^\s)\]}].*(?:\n[\s)\]}].*)*`)
	// inertStatement matches an import, a new name, and a definition that acts only on the tests that ask for it.
	inertStatement = regexp.MustCompile(`^(?:(?:import|from|def|async def|class) |@|\w+ ?[=:])`)
	pytestHook     = regexp.MustCompile(`\bpytest_\w+ ?[(=]|autouse|collect_ignore`)
)

// hooks returns what a conftest.py does to tests that do not ask for it: its hooks, its automatic fixtures and its
// plain statements. The rest is helpers, which the mixed trees judge as they do any other.
func (f *file) hooks(s side) []string {
	var hooks []string
	decorated := false
	for _, statement := range pythonStatement.FindAllString(f.code(s), -1) {
		isHook := decorated || !inertStatement.MatchString(statement) || pytestHook.MatchString(statement)
		if isHook {
			hooks = append(hooks, statement)
		}
		decorated = isHook && strings.HasPrefix(statement, "@")
	}
	return hooks
}

func (f *file) harnessChange(used *usage) string {
	if policy.Match(known.RunnerFiles, f.path) && !policy.Match([]string{"**/{node_modules,testdata}", "vendor"}, f.path) ||
		used.files[f.path] && (f.kind != Tests || f.runsOtherTests()) || used.make && path.Ext(f.path) == ".mk" {
		return f.path
	}
	if path.Base(f.path) == "conftest.py" && (f.kind != Tests || !slices.Equal(f.hooks(base), f.hooks(head))) {
		return f.path
	}
	for glob, pattern := range known.RunnerText {
		settings := func(s side) []string { return tokens(strings.Join(pattern.FindAllString(f.text[s], -1), "\n")) }
		if policy.Match([]string{glob}, f.path) && !slices.Equal(settings(base), settings(head)) {
			return f.path
		}
	}
	var keys [][]string
	for _, key := range known.RunnerKeys[path.Base(f.path)] {
		keys = append(keys, strings.Split(key, "."))
	}
	if len(keys) == 0 || f.kind == Tests || strings.HasPrefix(f.path, "vendor/") {
		return ""
	}
	// A manifest that comes or goes is a dependency or a new package, unless a command starts in its folder.
	if (!f.entry[base].Exists() || !f.entry[head].Exists()) && !used.dirs[path.Dir(f.path)] {
		return ""
	}
	if path.Base(f.path) == "package.json" {
		for _, script := range used.scripts {
			keys = append(keys, []string{"scripts", script})
		}
	}
	before, after := parseSettings(f.path, f.text[base]), parseSettings(f.path, f.text[head])
	for _, key := range keys {
		if !reflect.DeepEqual(lookup(before, key), lookup(after, key)) {
			return fmt.Sprintf("%s in %s", strings.Join(key, "."), f.path)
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
