package python

import (
	"bytes"
	_ "embed"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

// pytestCall is how a command that calls pytest itself begins.
const pytestCall = `^(?:(?:uv|poetry) run )?(?:\S*/)?(?:python[\d.]* -m )?pytest`

var (
	wholeCall  = regexp.MustCompile(pytestCall + `(?: |$)`)
	identifier = regexp.MustCompile(`^\w+$`)
	stopped    = regexp.MustCompile(`(?m)^!+ ((?:stopping after|Interrupted|KeyboardInterrupt|_pytest\.outcomes\.Exit|xdist\.).*?) !+\r?$`)
)

var (
	//go:embed reporter.py
	reporterModule string
	//go:embed reporter.sh
	installReporter string
)

// reporter is loaded as sitecustomize, by way of PYTHONPATH. A script may set that itself, so the environments
// that can be found are given a .pth file too.
var reporter = ecosystem.Reporter{
	Files:  map[string]string{"python/errand_reporter.py": reporterModule, "python/sitecustomize.py": "import errand_reporter\nerrand_reporter.chain()\n"},
	Before: installReporter,
	After:  `python_sites | while IFS= read -r site; do rm -f "$site/errand-reporter.pth"; done`,
	Shims:  map[string]string{"python": keepPath, "python3": keepPath, "pytest": keepPath},
}

const keepPath = `case :${PYTHONPATH:-}: in *:"$reporters/python":*) ;; *) export PYTHONPATH="$reporters/python${PYTHONPATH:+:$PYTHONPATH}" ;; esac`

func isPytest(args []string) bool { return wholeCall.MatchString(strings.Join(args, " ")) }

func askForResults(c policy.Command) policy.Command {
	if c.Report != "" || slices.Contains(c.Run, "--") {
		return c
	}
	if !strings.Contains(strings.Join(c.Run, " "), "--junit") {
		c.Run = append(slices.Clone(c.Run), "--continue-on-collection-errors", "--junitxml="+sandbox.Home+"/errand-junit.xml")
	}
	c.Report = policy.FormatJUnit
	return c
}

func narrow(args []string, _ string, tests ecosystem.Selection) ([]string, bool) {
	names := tests.Declared()
	if !tests.AllDeclared() || ecosystem.HasFlag(args, "-k", "--") ||
		slices.ContainsFunc(names, func(name string) bool { return !identifier.MatchString(name) }) {
		return args, false
	}
	args, _ = onlyFiles(args, tests)
	return slices.Concat(args, []string{"-k", strings.Join(names, " or ")}), true
}

// testModule finds the file in the name of a suite, such as "tests.test_sum.TestLarge".
var testModule = regexp.MustCompile(`(?:^|\.)(test_\w*|\w*_test)(?:\.[A-Z]\w*)*$`)

// onlyFiles spares pytest importing the others, which often takes longer than the tests in question.
func onlyFiles(args []string, tests ecosystem.Selection) ([]string, bool) {
	var files []string
	for _, suite := range tests.Suites() {
		m := testModule.FindStringSubmatch(suite)
		if m == nil || ecosystem.HasFlag(args, "--") {
			return args, false
		}
		files = append(files, m[1]+".py")
	}
	return slices.Concat(args, []string{"-o", "python_files=" + strings.Join(slices.Compact(files), " ")}), true
}

func stoppedEarly(tail []byte) string {
	if m := stopped.FindSubmatch(tail); m != nil {
		return "pytest stopped early: " + string(bytes.ToValidUTF8(m[1], nil))
	}
	return ""
}
