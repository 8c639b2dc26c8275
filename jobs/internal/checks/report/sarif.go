package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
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
	Tool struct {
		Driver     sarifComponent
		Extensions []*sarifComponent
	}
	Invocations []struct{ ExecutionSuccessful *bool }
	Results     []*sarifResult
}

// sarifComponent is the scanner, or a pack of rules for it.
type sarifComponent struct {
	Rules                []*sarifRule
	GlobalMessageStrings map[string]*sarifText
}

type sarifText struct{ Text, Markdown string }

type sarifRule struct {
	ID                   string
	MessageStrings       map[string]*sarifText
	DefaultConfiguration struct{ Level string }
}

type sarifResult struct {
	RuleID, Kind, Level, BaselineState string

	RuleIndex    *int
	Rule         struct{ ID string }
	Message      sarifMessage
	Suppressions []*sarifSuppression
	Locations    [1]*sarifLocation
}

// sarifMessage has a text, or the ID of one among its rule's or its scanner's. Arguments fill the text's placeholders.
type sarifMessage struct {
	sarifText
	ID        string
	Arguments []string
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
	rules, texts := run.definitions()
	for _, result := range run.Results {
		if result == nil || !result.isProblem() {
			continue
		}
		if len(s.Findings) == MaxTests {
			return ErrTooMany
		}
		id := result.rule(run.Tool.Driver.Rules)
		parent, _, _ := strings.Cut(id, "/") // A result may name a part of its rule.
		rule := cmp.Or(rules[id], rules[parent], &sarifRule{})
		f := result.finding(short(id), cmp.Or(result.Level, rule.DefaultConfiguration.Level), dir)
		f.Message = result.Message.render(cmp.Or(rule.MessageStrings[result.Message.ID], texts[result.Message.ID]))
		if slices.Contains(incompleteRules, f.Rule) {
			s.Incomplete = f.Rule + ": " + f.Message
		}
		s.Findings = append(s.Findings, f)
	}
	return nil
}

// definitions gives the rules, and the texts that belong to none, by their IDs. The first of an ID counts.
func (r *sarifRun) definitions() (map[string]*sarifRule, map[string]*sarifText) {
	rules, texts := map[string]*sarifRule{}, map[string]*sarifText{}
	for _, component := range slices.Backward(append([]*sarifComponent{&r.Tool.Driver}, r.Tool.Extensions...)) {
		if component == nil {
			continue
		}
		maps.Copy(texts, component.GlobalMessageStrings)
		for _, rule := range slices.Backward(component.Rules) {
			if rule != nil {
				rules[rule.ID] = rule
			}
		}
	}
	return rules, texts
}

var placeholder = regexp.MustCompile(`\{\{|\}\}|\{\d{1,4}\}`)

// render gives the message in words. One whose ID has no definition is given by that and its arguments, which still
// tell two findings apart.
func (m sarifMessage) render(defined *sarifText) string {
	defined = cmp.Or(defined, &sarifText{})
	text := cmp.Or(m.Text, m.Markdown, defined.Text, defined.Markdown)
	if text == "" {
		text = strings.Join(append([]string{m.ID}, m.Arguments...), " ")
	} else if m.ID != "" || len(m.Arguments) > 0 {
		room := MaxOutput // A short text could repeat a long argument many times.
		text = placeholder.ReplaceAllStringFunc(text[:min(len(text), MaxOutput)], func(found string) string {
			n, err := strconv.Atoi(found[1 : len(found)-1])
			if err != nil {
				return found[:1]
			} else if n >= len(m.Arguments) {
				return found
			}
			argument := m.Arguments[n][:min(len(m.Arguments[n]), room)]
			room -= len(argument)
			return argument
		})
	}
	var message string
	Keep(&message, text)
	return strings.TrimSpace(message)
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
