package ecosystem

import (
	_ "embed"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/sandbox"
)

// The folders, outside the tree, that a test command's reporters are put in and write to.
const (
	ReporterDir = sandbox.Home + "/" + reporterFolder
	ResultsDir  = ReporterDir + "/results"
)

const reporterFolder = ".errand-reporters"

// The files among the results that are no reports.
const (
	// HeldSuffix ends the name of a file beside a report, which says that the runner failed and its script was not told.
	HeldSuffix = ".held"
	// StepFailed is there if the script failed all the same.
	StepFailed = "step-failed"
)

// Reporter makes an ecosystem's runners write their results to files, wherever a test command starts them: in a
// script, behind a package manager or under a task runner. Nothing then has to understand the script.
//
// All reporters are installed for every test command that names no report. Each start of a runner leaves one file
// below [ResultsDir], whose extension is the name of its format, and the checks merge what is there. A runner that
// fails should exit with 0 and have its code held, so that the rest of the script runs too. One that a test starts
// finds ERRAND_REPORTING set, and must be left alone.
//
// Its shell code can use the variables and functions of reporter.sh.
type Reporter struct {
	// Files are put below [ReporterDir], by their paths.
	Files map[string]string
	// Shims are shell scripts that stand in for the programs of their names, where the sandbox has those. The real
	// one is "$program". If a script comes to its end, that is run with "$@".
	Shims map[string]string
	// Before runs in the shell that then starts the command, and may export variables. After runs once the command
	// has ended, and may copy reports that a runner left elsewhere. Neither may exit or change "$@".
	Before, After string
	// Unbuilt, if set, is shown the log of a command that failed after some of its tests had reported. It returns the
	// parts of the project that its build tool gave up on, which then account for that failure.
	Unbuilt func(log []byte) []report.Broken
	// Formats reads what only this reporter writes, by extension. The names of the TestFormats need no entry, and
	// neither does "events", which is [report.Events].
	Formats map[string]func([]byte) (*report.Tests, error)
}

// Scope is the part of a command's tests that a run needs. A reporter that cannot keep to it runs more.
type Scope struct {
	// Names is a regular expression, with no anchors, for the declared names of the tests. It is empty for all.
	Names string
	// Files has the base names of their files, joined with "/". It is empty where they are not known.
	Files string
	// LeftOut are folders, from that of the command, in which no runner need start.
	LeftOut []string
}

// These put a scope into the arguments that a proof records, so that a replay has it too.
const (
	namesPrefix = "ERRAND_TESTS="
	filesPrefix = "ERRAND_TEST_FILES="
)

// WithScope returns the arguments of a command that is to run some tests alone.
func WithScope(args []string, tests Selection) []string {
	return slices.Concat([]string{"env", namesPrefix + tests.Pattern(), filesPrefix + strings.Join(tests.Files(), "/")}, args)
}

// WithFiles returns the arguments of a command that is to run the whole files of some tests.
func WithFiles(args []string, tests Selection) []string {
	return slices.Concat([]string{"env", namesPrefix, filesPrefix + strings.Join(tests.Files(), "/")}, args)
}

// CutScope undoes [WithScope] and [WithFiles]. It returns any other arguments as they are.
func CutScope(args []string) ([]string, Scope) {
	if len(args) < 4 || args[0] != "env" || !strings.HasPrefix(args[1], namesPrefix) || !strings.HasPrefix(args[2], filesPrefix) {
		return args, Scope{}
	}
	return args[3:], Scope{Names: args[1][len(namesPrefix):], Files: args[2][len(filesPrefix):]}
}

var (
	//go:embed reporter.sh
	reporterLibrary string
	//go:embed launcher.sh
	launcherEnd string
)

// Launcher returns a shell script that installs the reporters in a folder beside itself, and runs its arguments under them.
// It names no path, since the home folder is elsewhere on a backend that has no mounts.
func Launcher(ecosystems []*Ecosystem, scope Scope) string {
	var script, before, after strings.Builder
	write := func(name, text string) {
		fmt.Fprintf(&script, "printf %%s %s >\"$reporters\"/%s\n", shellWord(text), name)
	}
	// The head is a format for printf, which is given the folder.
	writeAfter := func(head, name, text string) {
		fmt.Fprintf(&script, "printf '%s\\n%%s' \"$reporters\" %s >\"$reporters\"/%s\n", head, shellWord(text), name)
	}
	script.WriteString(`reporters=${0%/*}/` + reporterFolder + "\n")
	script.WriteString(`rm -rf "$reporters"; mkdir -p "$reporters/bin" "$reporters/results" || exit 126` + "\n")
	script.WriteString(`pwd -P >"$reporters/start"` + "\n")
	writeAfter(`reporters="%s"`, "reporter.sh", reporterLibrary)
	write("names", scope.Names)
	write("files", scope.Files)
	write("left-out", strings.Join(scope.LeftOut, "\n"))
	for _, e := range ecosystems {
		r := e.Reporter
		for _, name := range slices.Sorted(maps.Keys(r.Files)) {
			if folder := path.Dir(name); folder != "." {
				fmt.Fprintf(&script, "[ -d \"$reporters\"/%[1]s ] || mkdir -p \"$reporters\"/%[1]s\n", folder)
			}
			write(name, r.Files[name])
		}
		for _, name := range slices.Sorted(maps.Keys(r.Shims)) {
			fmt.Fprintf(&script, "command -v %s >/dev/null && ", name)
			writeAfter(`#!/bin/sh\n. "%s/reporter.sh"`, "bin/"+name, fmt.Sprintf("find_program %s\n"+
				"[ -z \"${ERRAND_REPORTING:-}\" ] || exec \"$program\" \"$@\"\n%s\nexec \"$program\" \"$@\"\n", name, r.Shims[name]))
		}
		before.WriteString(r.Before + "\n")
		after.WriteString(r.After + "\n")
	}
	fmt.Fprintf(&script, "before() {\n:\n%s}\nafter() {\n:\n%s}\n%s", &before, &after, launcherEnd)
	return script.String()
}

func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
