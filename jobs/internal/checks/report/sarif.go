package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/errand-bot/errand/jobs/proof"
)

// Scan is a scanner's report.
type Scan struct {
	Findings []proof.Finding `json:"findings,omitempty"`
	// Incomplete says why the scanner could not do all its work.
	Incomplete string `json:"incomplete,omitempty"`
}

// SARIF reads a SARIF 2.1.0 log. Relative paths start at dir, and a finding of one of incompleteRules marks the scan
// as incomplete. Lines before and after the document are passed over, since some tools write it to standard error.
func SARIF(data []byte, dir string, incompleteRules []string) (*Scan, error) {
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	if !bytes.HasPrefix(data, []byte("{")) {
		data = data[bytes.Index(data, []byte("\n{"))+1:]
	}
	var log sarif.Report
	if err := json.NewDecoder(bytes.NewReader(data)).Decode(&log); err != nil {
		return nil, fmt.Errorf("the report is not SARIF: %w", err)
	}
	if len(log.Runs) == 0 {
		return nil, errors.New("the SARIF report has no runs")
	}
	scan := &Scan{}
	for _, run := range log.Runs {
		// In SARIF an empty list means that nothing was found, and no list that the tool did not get that far.
		if run == nil || run.Results == nil {
			return nil, errors.New("a run in the SARIF report has no list of results")
		}
		for _, invocation := range run.Invocations {
			if ok := value(invocation).ExecutionSuccessful; ok != nil && !*ok {
				scan.Incomplete = "the scanner reports that it did not finish"
			}
		}
		for _, result := range run.Results {
			if result == nil || !isProblem(result) {
				continue
			}
			f := finding(run, result, dir)
			if slices.Contains(incompleteRules, f.Rule) {
				scan.Incomplete = f.Rule + ": " + f.Message
			}
			scan.Findings = append(scan.Findings, f)
		}
	}
	return scan, nil
}

func isProblem(r *sarif.Result) bool {
	suppressed := slices.ContainsFunc(r.Suppressions, func(s *sarif.Suppression) bool {
		return s != nil && cmp.Or(value(s.Status), "accepted") == "accepted"
	})
	return !suppressed && value(r.BaselineState) != "absent" &&
		!slices.Contains([]string{"pass", "notApplicable", "informational"}, r.Kind)
}

func finding(run *sarif.Run, r *sarif.Result, dir string) proof.Finding {
	f := proof.Finding{Rule: cmp.Or(value(r.RuleID), value(value(r.Rule).ID)), Level: r.Level}
	keep(&f.Message, cmp.Or(value(value(r.Message).Text), value(value(r.Message).Markdown)))
	f.Message = strings.TrimSpace(f.Message)
	for i, rule := range value(value(run.Tool).Driver).Rules {
		if id := value(value(rule).ID); id == f.Rule || f.Rule == "" && i == r.RuleIndex {
			f.Rule, f.Level = id, cmp.Or(f.Level, value(value(rule).DefaultConfiguration).Level)
			break
		}
	}
	switch f.Level {
	case "error", "note":
	case "none":
		f.Level = "note"
	default:
		f.Level = "warning"
	}
	if len(r.Locations) > 0 {
		place := value(value(r.Locations[0]).PhysicalLocation)
		f.File = repositoryPath(value(place.ArtifactLocation), dir)
		f.StartLine = max(value(value(place.Region).StartLine), 0)
		f.EndLine = max(value(value(place.Region).EndLine), f.StartLine)
	}
	return f
}

// repositoryPath gives a path from the repository's root, or nothing for a file outside it.
func repositoryPath(location sarif.ArtifactLocation, dir string) string {
	name := value(location.URI)
	if u, err := url.Parse(name); err == nil {
		name = u.Path
	}
	if name == "" {
		return ""
	}
	if !path.IsAbs(name) {
		name = path.Join(workspace, dir, name)
	}
	if name, inside := strings.CutPrefix(path.Clean(name), workspace); inside {
		return name
	}
	return ""
}

// value reads one of SARIF's many optional fields.
func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
