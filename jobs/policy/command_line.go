package policy

import (
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/yamlfile"
)

// withRun spells out an entry that is only a command line or a list of arguments.
func withRun(e yamlfile.Entry) yamlfile.Entry {
	if e.Value.Kind == yamlfile.Text || e.Value.Kind == yamlfile.List {
		e.Value = &yamlfile.Value{Kind: yamlfile.Map, Line: e.Line, Entries: []yamlfile.Entry{{Key: "run", Line: e.Line, Value: e.Value}}}
	}
	return e
}

// plainWord is one that a shell would pass on as it is, or less only the quotes around it.
var plainWord = regexp.MustCompile(`^(?:([\w./=:,@+%-]+|\{paths?\})|'([^']*)'|"([^"$\\` + "`" + `]*)")(?:[ \t]+|$)`)

// splitLine turns a command line into arguments. One that needs no shell gets none, so that the checks can tell which
// test runner it starts.
func splitLine(line string) []string {
	line = strings.TrimSpace(line)
	if strings.Contains(line, "\n") {
		return []string{"sh", "-ec", line} // a line that fails must not be hidden by the next
	}
	var args []string
	for rest := line; rest != ""; {
		word := plainWord.FindStringSubmatch(rest)
		if word == nil || (args == nil && needsShell(word[1])) {
			return []string{"sh", "-c", line}
		}
		args = append(args, word[1]+word[2]+word[3])
		rest = rest[len(word[0]):]
	}
	return args
}

// needsShell reports whether a line's first word names no program.
func needsShell(word string) bool {
	return word == "" || strings.Contains(word, "=") || slices.Contains([]string{".", ":", "cd", "command", "eval", "exec", "exit", "export"}, word)
}
