package report

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/proof"
)

var diagnostic = regexp.MustCompile(`(?m)^(/.+?)\((\d+)[\d,-]*\) : (Error|Warning|Info) (\S+): (.*)$`)

// Plain reads diagnostics in the form that Bicep prints: "/path(line,column) : Level rule: message". A program that
// crashed prints none either, so the output of one that failed cannot be read unless it holds an error.
func Plain(data []byte, failed bool, incompleteRules []string) (*Scan, error) {
	levels := map[string]string{"Error": "error", "Warning": "warning", "Info": "note"}
	scan, explained := &Scan{}, false
	for _, match := range diagnostic.FindAllStringSubmatch(string(data), maxTests+1) {
		if len(scan.Findings) == maxTests {
			return nil, errTooMany
		}
		f := proof.Finding{Level: levels[match[3]], Rule: match[4]}
		keep(&f.Message, match[5])
		f.Message = strings.TrimSpace(f.Message)
		if name, inside := strings.CutPrefix(path.Clean(match[1]), workspace); inside {
			f.File = name
		}
		if line, err := strconv.Atoi(match[2]); err == nil {
			f.StartLine, f.EndLine = line, line
		}
		if slices.Contains(incompleteRules, f.Rule) {
			scan.Incomplete = f.Rule + ": " + f.Message
		}
		scan.Findings, explained = append(scan.Findings, f), explained || f.Level == "error"
	}
	if failed && !explained {
		return nil, errors.New("it failed without a diagnostic")
	}
	return scan, nil
}
