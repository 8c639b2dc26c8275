package node

import (
	"cmp"
	_ "embed"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/proof"
)

var (
	//go:embed reporter/preload.cjs
	preload string
	//go:embed reporter/events.cjs
	events string
	//go:embed reporter/libraries.cjs
	libraries string
	//go:embed reporter/jest.cjs
	jest string
	//go:embed reporter/vitest.mjs
	vitest string
	//go:embed reporter/only.cjs
	only string
)

// reporter gets into every Node process through NODE_OPTIONS. A script may set those itself, so a shim puts it back.
var reporter = ecosystem.Reporter{
	Files: map[string]string{
		"node/preload.cjs": preload, "node/events.cjs": events, "node/libraries.cjs": libraries, "node/jest.cjs": jest, "node/vitest.mjs": vitest,
		"node/only.cjs": only,
	},
	// A task that is answered from a cache has not run.
	Before: addPreload + "\nexport TURBO_FORCE=true NX_SKIP_NX_CACHE=true NX_DAEMON=false NX_NO_CLOUD=true WIREIT_CACHE=none",
	Shims: map[string]string{
		"node": addPreload + `
for arg; do
  [ "$arg" != --test ] || exec "$program" "$reporters/node/preload.cjs" "$@"
  case $arg in -*) ;; *) case ${last:-} in -r | --require | --import | --*loader | --test-* | --env-file | -C | --conditions) ;; *) break ;; esac ;; esac
  last=$arg
done`,
		"bun": `[ "${1:-}" = test ] || exec "$program" "$@"
case " $* " in *" --reporter"*) exec "$program" "$@" ;; esac
new_report junit
run_writing "$program" "$@" --reporter=junit --reporter-outfile="$report"`,
	},
	Formats: map[string]func([]byte) (*report.Tests, error){"tape": report.Events, "ava": readAVA, "node-tap": readNodeTAP},
}

const addPreload = `case ${NODE_OPTIONS:-} in *"$reporters/node/preload.cjs"*) ;; ` +
	`*) export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }--require=$reporters/node/preload.cjs" ;; esac`

var avaLostFile = regexp.MustCompile(`^(?:Uncaught exception|Unhandled rejection|No tests found) in ([^\s,]+)|^(\S+) exited (?:with a non-zero|due to)`)

// avaCause is the line before that one, which is no test either.
var avaCause = regexp.MustCompile(`^\w*Error\b[^›]*$`)

// readAVA names a test by its title alone, since AVA adds its file only where there are several.
func readAVA(data []byte) (*report.Tests, error) {
	read, err := report.TAP(data)
	if err != nil {
		return nil, err
	}
	tests := &report.Tests{Incomplete: read.Incomplete, Broken: read.Broken}
	slices.SortStableFunc(read.Cases, func(a, b report.Case) int { return strings.Compare(a.Declared, b.Declared) })
	lost, cause := map[string]bool{}, ""
	if slices.ContainsFunc(read.Cases, func(c report.Case) bool { return c.Status == proof.Fail && avaLostFile.MatchString(c.Declared) }) {
		read.Cases = slices.DeleteFunc(read.Cases, func(c report.Case) bool {
			isCause := c.Status == proof.Fail && avaCause.MatchString(c.Declared)
			if isCause {
				report.Keep(&cause, c.Output)
			}
			return isCause
		})
	}
	for _, c := range read.Cases {
		if m := avaLostFile.FindStringSubmatch(c.Declared); m != nil && c.Status == proof.Fail {
			if file := m[1] + m[2]; !lost[file] {
				lost[file] = true
				tests.Broken = append(tests.Broken, report.Broken{Name: file, Status: proof.NoBuild, Output: cmp.Or(cause, c.Output), Anywhere: true})
			}
			continue
		}
		titles := strings.Split(c.Declared, " › ")
		title := cmp.Or(titles[len(titles)-1], c.Name)
		tests.Cases = append(tests.Cases, report.Case{Name: title, Declared: title, Status: c.Status, Output: c.Output})
	}
	if len(lost) > 0 && strings.Contains(tests.Incomplete, "were planned") {
		tests.Incomplete = "" // Its plan does not count those lines.
	}
	return tests.Numbered(), nil
}

// readNodeTAP gives one result to each test, where tap has one for each assertion. Those outside any test make
// their file a test.
func readNodeTAP(data []byte) (*report.Tests, error) {
	read, err := report.TAP(data)
	if err != nil {
		return nil, err
	}
	const nesting = " > "
	tests, places := &report.Tests{Incomplete: read.Incomplete, Broken: read.Broken}, map[string]int{}
	for _, c := range read.Cases {
		file, inner, nested := strings.Cut(strings.TrimPrefix(c.SharedID(), "./"), nesting)
		groups, inTest := strings.CutSuffix(inner, nesting+c.Declared)
		test := report.Case{Name: file, File: file, Status: c.Status}
		if !inTest && c.Status == proof.Skip {
			groups, inTest = inner, nested
		}
		if inTest {
			titles := strings.Split(groups, nesting)
			test = report.Case{Suite: file, Source: file, Name: groups, Declared: titles[len(titles)-1], Status: c.Status}
		}
		if _, seen := places[test.ID()]; !seen {
			places[test.ID()] = len(tests.Cases)
			tests.Cases = append(tests.Cases, test)
		}
		whole := &tests.Cases[places[test.ID()]]
		if c.Status == proof.Fail {
			report.Keep(&whole.Output, c.Declared+"\n"+c.Output)
		}
		if c.Status == proof.Fail || whole.Status == proof.Skip {
			whole.Status = c.Status
		}
	}
	for i := range tests.Broken {
		tests.Broken[i].Name = strings.TrimPrefix(tests.Broken[i].Name, "./")
		tests.Broken[i].Anywhere = false
	}
	return tests.Numbered(), nil
}
