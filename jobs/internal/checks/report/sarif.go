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

	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/jobs/textfile"
)

// maxObjects bounds the memory that a log of tiny objects can take. A real finding has half a dozen.
const maxObjects = 4 * MaxTests

// Scan is a scanner's report.
type Scan struct {
	Findings []proof.Finding `json:"findings,omitempty"`
	// Incomplete says why the scanner could not do all its work.
	Incomplete string `json:"incomplete,omitempty"`
}

// sarifRun and the types below have only the fields that are read: with all of SARIF's, three bytes of a report would
// take hundreds in memory. Lists hold pointers, so that a null is small too.
type sarifRun struct {
	Tool        struct{ Driver struct{ Rules []*sarifRule } }
	Invocations []struct{ ExecutionSuccessful *bool }
	Results     []*sarifResult
}

type sarifRule struct {
	ID                   string
	DefaultConfiguration struct{ Level string }
}

type sarifResult struct {
	RuleID, Kind, Level, BaselineState string

	RuleIndex    *int
	Rule         struct{ ID string }
	Message      struct{ Text, Markdown string }
	Suppressions []*sarifSuppression
	Locations    [1]*sarifLocation
}

type sarifSuppression struct{ Status string }

type sarifLocation struct {
	PhysicalLocation struct {
		ArtifactLocation struct{ URI string }
		Region           struct{ StartLine, EndLine int }
	}
}

// SARIF reads a SARIF 2.1.0 log. Relative paths start at dir, and a finding of one of incompleteRules marks the scan
// as incomplete. Lines before and after the document are passed over, since some tools write it to standard error.
func SARIF(data []byte, dir string, incompleteRules []string) (*Scan, error) {
	data = bytes.TrimSpace([]byte(textfile.Decode(data)))
	if !bytes.HasPrefix(data, []byte("{")) {
		data = data[bytes.Index(data, []byte("\n{"))+1:]
	}
	if bytes.Count(data, []byte("{")) > maxObjects {
		return nil, ErrTooMany
	}
	var log struct{ Runs []*sarifRun }
	if err := json.NewDecoder(bytes.NewReader(data)).Decode(&log); err != nil {
		return nil, fmt.Errorf("the report is not SARIF: %w", err)
	}
	if len(log.Runs) == 0 {
		return nil, errors.New("the SARIF report has no runs")
	}
	scan := &Scan{}
	for _, run := range log.Runs {
		if err := scan.add(run, dir, incompleteRules); err != nil {
			return nil, err
		}
	}
	return scan, nil
}

func (s *Scan) add(run *sarifRun, dir string, incompleteRules []string) error {
	// In SARIF an empty list means that nothing was found, and no list that the tool did not get that far.
	if run == nil || run.Results == nil {
		return errors.New("a run in the SARIF report has no list of results")
	}
	for _, invocation := range run.Invocations {
		if ok := invocation.ExecutionSuccessful; ok != nil && !*ok {
			s.Incomplete = "the scanner reports that it did not finish"
		}
	}
	rules, levels := run.Tool.Driver.Rules, map[string]string{}
	for _, rule := range slices.Backward(rules) {
		if rule != nil {
			levels[rule.ID] = rule.DefaultConfiguration.Level
		}
	}
	for _, result := range run.Results {
		if result == nil || !result.isProblem() {
			continue
		}
		if len(s.Findings) == MaxTests {
			return ErrTooMany
		}
		rule := result.rule(rules)
		f := result.finding(short(rule), cmp.Or(result.Level, levels[rule]), dir)
		if slices.Contains(incompleteRules, f.Rule) {
			s.Incomplete = f.Rule + ": " + f.Message
		}
		s.Findings = append(s.Findings, f)
	}
	return nil
}

func (r *sarifResult) isProblem() bool {
	suppressed := slices.ContainsFunc(r.Suppressions, func(s *sarifSuppression) bool {
		return s != nil && cmp.Or(s.Status, "accepted") == "accepted"
	})
	return !suppressed && r.BaselineState != "absent" &&
		!slices.Contains([]string{"pass", "notApplicable", "informational"}, r.Kind)
}

func (r *sarifResult) rule(rules []*sarifRule) string {
	id := cmp.Or(r.RuleID, r.Rule.ID)
	if i := r.RuleIndex; id == "" && i != nil && *i >= 0 && *i < len(rules) && rules[*i] != nil {
		return short(rules[*i].ID)
	}
	return id
}

func (r *sarifResult) finding(rule, level, dir string) proof.Finding {
	f := proof.Finding{Rule: rule, Level: "warning"}
	Keep(&f.Message, cmp.Or(r.Message.Text, r.Message.Markdown))
	f.Message = strings.TrimSpace(f.Message)
	switch level {
	case "error", "note":
		f.Level = level
	case "none":
		f.Level = "note"
	}
	if first := r.Locations[0]; first != nil {
		place := first.PhysicalLocation
		f.File = repositoryPath(place.ArtifactLocation.URI, dir)
		f.StartLine = max(place.Region.StartLine, 0)
		f.EndLine = max(place.Region.EndLine, f.StartLine)
	}
	return f
}

// repositoryPath gives a path from the repository's root, or nothing for a file outside it.
func repositoryPath(name, dir string) string {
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
