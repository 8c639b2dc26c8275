package stray

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/policy"
)

var (
	// outputArgument matches where a command line puts its results: after an option that says so, or a redirection.
	outputArgument = regexp.MustCompile(`(?i)(?:\s--?[\w.-]*(?:junit|report|profile|out|log|result)[\w.-]*[= ](?:\w+:)?|\s-o |> ?|\btee )['"]?([\w./-]+)`)
	// statement matches one command of a shell's line, with its pipe and its redirections.
	statement = regexp.MustCompile(`(?:[>|]&|&>|[^;&\n])+`)
	// buildsOrTests matches a command whose output is a log. What another prints may be just what the agent is after.
	buildsOrTests = regexp.MustCompile(`(?:^|[\s/(])(?:` + strings.Join(known.TestCalls, "|") + `|make|build|lint|install|run[-_]tests?\S*)\s`)
	output        = regexp.MustCompile(`(?:>|\btee(?: -a)? ) *['"]?([\w./-]+)`)
	complaints    = regexp.MustCompile(`\b2>>? *['"]?([\w./-]+)`)
)

// checkOutputs returns the files and folders that the repository's checks write, as far as their commands show.
func checkOutputs(rules *policy.Policy) (outputs []string) {
	for _, command := range rules.Commands {
		if !command.Check {
			continue
		}
		names := []string{command.ReportFile}
		if command.Coverage != nil {
			names = append(names, command.Coverage.File)
		}
		for _, match := range outputArgument.FindAllStringSubmatch(strings.Join(command.Run, " "), -1) {
			names = append(names, match[1])
		}
		for _, name := range names {
			if name != "" && !path.IsAbs(name) {
				outputs = append(outputs, path.Join(command.Dir, name))
			}
		}
	}
	return outputs
}

// Captured returns the names of the files in a checkout into which the agent's commands sent a run's messages. They are
// without folders, since a command may have run in any.
func Captured(dir string, arguments []Argument) (names []string) {
	for _, argument := range arguments {
		if fileTool.MatchString(argument.Tool) {
			continue
		}
		for _, command := range statement.FindAllString(argument.Value, -1) {
			capture := complaints
			if call, _, _ := strings.Cut(command, ">"); buildsOrTests.MatchString(call+" ") && !strings.ContainsAny(call, `'"`) {
				capture = output
			}
			for _, match := range capture.FindAllStringSubmatch(command, -1) {
				if name := strings.TrimPrefix(match[1], dir+"/"); !path.IsAbs(name) {
					names = append(names, path.Base(name))
				}
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Typed returns the test of whether the agent spelt out a file's text, with a file tool or in a here-document. Such a
// file is meant, whatever it looks like. An edit among installed dependencies or caches does not count.
func Typed(dir string, arguments []Argument) func(file string) bool {
	calls := weigh(Work{Dir: dir, Arguments: arguments})
	return func(file string) bool {
		return (calls.edited[file] || calls.typed[path.Base(file)]) && !inFolder(file, toolsFolder)
	}
}
