package bicep

import (
	"bytes"
	"errors"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox"
)

// plainFallback recognises a build that cannot write SARIF: conda-forge's lacks the library, and crashes when it is
// asked for that format. Its plain diagnostics give the same rule, level, file and line.
func plainFallback(log []byte) *ecosystem.Fallback {
	if !bytes.Contains(log, []byte("Could not load file or assembly 'Sarif,")) {
		return nil
	}
	return &ecosystem.Fallback{
		Reason: "this build cannot write SARIF, so its plain diagnostics are read instead", Rewrite: withoutSARIF,
	}
}

func withoutSARIF(step policy.Invocation) policy.Invocation {
	if i := slices.Index(step.Args, formatFlag); i >= 0 {
		step.Args = slices.Concat(step.Args[:i], step.Args[min(i+2, len(step.Args)):])
	}
	step.Stream = policy.Stderr
	return step
}

// readScan goes by the form that the step was asked for, and never by what its output looks like.
func readScan(c policy.Command, args []string, exitCode int, output []byte) (*report.Scan, error) {
	if slices.Contains(args, formatFlag) {
		return report.SARIF(output, c.Dir, c.IncompleteRules)
	}
	return readPlain(output, exitCode != 0, c.IncompleteRules)
}

var diagnostic = regexp.MustCompile(`(?m)^(/.+?)\((\d+)[\d,-]*\) : (Error|Warning|Info) (\S+): (.*)$`)

// readPlain reads diagnostics in the form that Bicep prints: "/path(line,column) : Level rule: message". A program that
// crashed prints none either, so the output of one that failed cannot be read unless it holds an error.
func readPlain(data []byte, failed bool, incompleteRules []string) (*report.Scan, error) {
	levels := map[string]string{"Error": "error", "Warning": "warning", "Info": "note"}
	scan, explained := &report.Scan{}, false
	for _, match := range diagnostic.FindAllStringSubmatch(string(data), report.MaxTests+1) {
		if len(scan.Findings) == report.MaxTests {
			return nil, report.ErrTooMany
		}
		f := proof.Finding{Level: levels[match[3]], Rule: match[4]}
		report.Keep(&f.Message, match[5])
		f.Message = strings.TrimSpace(f.Message)
		if name, inside := strings.CutPrefix(path.Clean(match[1]), sandbox.Root+"/"); inside {
			f.File = name
		}
		if line, err := strconv.Atoi(match[2]); err == nil {
			f.StartLine = line
			f.EndLine = line
		}
		if slices.Contains(incompleteRules, f.Rule) {
			scan.Incomplete = f.Rule + ": " + f.Message
		}
		scan.Findings = append(scan.Findings, f)
		explained = explained || f.Level == "error"
	}
	if failed && !explained {
		return nil, errors.New("it failed without a diagnostic")
	}
	return scan, nil
}
