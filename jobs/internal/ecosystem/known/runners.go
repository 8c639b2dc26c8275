package known

import (
	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

// RunnerOf returns the runner that a command calls itself, or an empty one.
func RunnerOf(args []string) ecosystem.Runner {
	return find(func(e *ecosystem.Ecosystem) bool { return e.Runner.IsCall != nil && e.Runner.IsCall(args) }).Runner
}

// maxNames keeps a filter well under the limit for one argument. More tests than this are hardly a narrow run.
const maxNames = 200

// Narrow makes a command run only some tests, as [ecosystem.Runner] describes.
func Narrow(args []string, script string, tests ecosystem.Selection) ([]string, bool) {
	if len(tests) == 0 || len(tests.Declared()) > maxNames {
		return args, false
	}
	if called := RunnerOf(args); called.IsCall != nil {
		if called.Narrow == nil {
			return args, false
		}
		return called.Narrow(args, script, tests)
	}
	for _, e := range Ecosystems {
		if e.Runner.IsCall != nil || e.Runner.Narrow == nil {
			continue
		}
		if narrowed, ok := e.Runner.Narrow(args, script, tests); ok {
			return narrowed, true
		}
	}
	return args, false
}

// OnlyFiles makes a command run only the files of some tests. Reported says whether it runs under the reporters.
func OnlyFiles(args []string, reported bool, tests ecosystem.Selection) ([]string, bool) {
	switch only := RunnerOf(args).OnlyFiles; {
	case len(tests.Files()) == 0 || len(tests.Files()) > maxNames || !tests.AllOnOneLine():
	case only != nil:
		return only(args, tests)
	case reported:
		return ecosystem.WithFiles(args, tests), true
	}
	return args, false
}

// Resume makes a command run the tests of a suite that are not among those done, if its runner can be told to.
func Resume(args []string, suite string, done ecosystem.Selection) ([]string, bool) {
	if resume := RunnerOf(args).Resume; resume != nil {
		return resume(args, suite, done)
	}
	return args, false
}

// StoppedEarly returns what a log says of a runner having stopped before its last test, or "". Every runner is asked,
// since a script may have called any.
func StoppedEarly(log []byte) string {
	return report.LastWords(log, func(tail []byte) (said string) {
		for _, e := range Ecosystems {
			if said == "" && e.Runner.StoppedEarly != nil {
				said = e.Runner.StoppedEarly(tail)
			}
		}
		return said
	})
}
