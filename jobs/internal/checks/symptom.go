package checks

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/proof"
)

var (
	// slip matches what an interpreter says of a program that uses what does not exist, or that it cannot read.
	slip = regexp.MustCompile(`\b(?:Name|Attribute|Import|ModuleNotFound|UnboundLocal|Reference|NoMethod|Load|Parse)Error\b|` +
		`(?i:\bsyntax ?error\b|is not (?:a function|a constructor|defined)|call to undefined|undefined (?:variable|constant|property)|` +
		`class \S+ not found|cannot find (?:module|package)|: (?:command )?not found|fixture \S+ not found|` +
		`unexpected keyword argument|required positional argument|wrong number of arguments)`)
	// raised matches the kind of an exception or a crash.
	raised = regexp.MustCompile(`\b[A-Z]\w*(?:Error|Exception)\b|\bpanic\b|\bSIG[A-Z]+\b`)
	// asserts matches a failure that a test has reported itself, whatever else that quotes.
	asserts = regexp.MustCompile(`AssertionError|ERR_ASSERTION|ExpectationFailed|Failed asserting|Minitest::Assertion|ExpectationNotMet|(?m:^E +assert )`)
	// frame matches a file and a line in a trace.
	frame = regexp.MustCompile(`([\w./-]+\.\w+)(?:", line |: ?(?:line )?)\d+`)
)

// failureIn returns what the first of the tests said as it failed. Where the runner keeps no such words, as for a script,
// they are the interpreter's complaints in the log that the base's lacks.
func (r *reproducer) failureIn(o *verdict.Outcome) (said string) {
	if len(r.found.Tests) == 0 {
		return o.Log
	}
	for _, one := range casesOf(o) {
		if said == "" && one.Status == proof.Fail && slices.Contains(r.found.Tests, one.ID()) {
			said = one.Message + "\n" + one.Output
		}
	}
	if symptomOf(said) != "" || asserts.MatchString(said) {
		return said
	}
	for line := range strings.Lines(o.Log) {
		if slip.MatchString(line) && !strings.Contains(r.base.outcome(r.command.Name).Log, line) {
			said += "\n" + line
		}
	}
	return said
}

// symptomOf reduces a failure to what stays the same over a bug's life, and differs when a commit is broken in another way.
func symptomOf(failure string) string {
	kinds := slices.Concat(raised.FindAllString(failure, -1), slip.FindAllString(failure, -1))
	return strings.ToLower(strings.Join(slices.Compact(slices.Sorted(slices.Values(kinds))), ", "))
}

// slipIn names the test's own mistake, if that is why it fails. The same words are a finding where the trace leads into
// the product's code, or where they only stand in what an assertion compared.
func (r *reproducer) slipIn(failure string) (string, error) {
	found := slip.FindString(failure)
	if found == "" || asserts.MatchString(failure) {
		return "", nil
	}
	tree, err := r.Repo.FS(r.Head)
	if err != nil {
		return "", err
	}
	for _, named := range frame.FindAllStringSubmatch(failure, -1) {
		// The longest end of a frame's path that the repository has is its file.
		for file := path.Clean(named[1]); file != ""; _, file, _ = strings.Cut(file, "/") {
			if _, err := fs.Stat(tree, file); err != nil {
				continue
			} else if !r.Policy.IsTestFile(file) && !slices.Contains(r.change.Files(change.Tests), file) {
				return "", nil
			}
			break
		}
	}
	return strings.TrimPrefix(found, ": "), nil
}
