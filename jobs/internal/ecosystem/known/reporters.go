package known

import (
	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
)

// Launcher returns the shell script under which a test command runs with every [ecosystem.Reporter].
func Launcher(scope ecosystem.Scope) string {
	return ecosystem.Launcher(Ecosystems, scope)
}

var reporterFormats = table(func(e *ecosystem.Ecosystem) map[string]func([]byte) (*report.Tests, error) {
	return e.Reporter.Formats
})

// ReporterFormat returns the reader of the files that reporters write with an extension, or nil. isDialect is set for
// one reporter's own.
func ReporterFormat(extension string) (read func([]byte) (*report.Tests, error), isDialect bool) {
	switch {
	case extension == "events":
		return report.Events, false
	case reporterFormats[extension] != nil:
		return reporterFormats[extension], true
	}
	return TestFormat(policy.Format(extension)).Read, false
}

// Unbuilt returns what a log says of parts that did not build. Every reporter is asked, since a script may call any tool.
func Unbuilt(log []byte) []report.Broken {
	return list(func(e *ecosystem.Ecosystem) []report.Broken {
		if e.Reporter.Unbuilt == nil {
			return nil
		}
		return e.Reporter.Unbuilt(log)
	})
}

// NarrowReported is [Narrow] for a command that runs under the reporters, which can narrow a runner wherever it starts.
func NarrowReported(args []string, tests ecosystem.Selection) ([]string, bool) {
	if RunnerOf(args).Narrow != nil {
		return Narrow(args, "", tests)
	}
	if len(tests) == 0 || len(tests.Declared()) > maxNames || !tests.AllDeclared() || !tests.AllOnOneLine() {
		return args, false
	}
	return ecosystem.WithScope(args, tests), true
}
