package dotnet

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/proof"
)

type trxRun struct {
	Results     trxResults `xml:"Results"`
	Definitions []struct {
		ID     string `xml:"id,attr"`
		Method struct {
			Class string `xml:"className,attr"`
			Name  string `xml:"name,attr"`
		} `xml:"TestMethod"`
	} `xml:"TestDefinitions>UnitTest"`
	Summary *struct {
		Outcome string   `xml:"outcome,attr"`
		Notes   []string `xml:"RunInfos>RunInfo>Text"`
	} `xml:"ResultSummary"`
}

// trxResults holds elements whose name goes by the kind of test.
type trxResults struct {
	All []trxResult `xml:",any"`
}

type trxResult struct {
	TestID  string `xml:"testId,attr"`
	Name    string `xml:"testName,attr"`
	Outcome string `xml:"outcome,attr"`
	Message string `xml:"Output>ErrorInfo>Message"`
	Stack   string `xml:"Output>ErrorInfo>StackTrace"`
	// Rows are the cases of a test that MSTest drives with data.
	Rows trxResults `xml:"InnerResults"`
}

var hostEnded = regexp.MustCompile(`(?i)test run was aborted|test ?host process .*(?:crashed|exited)`)

// readTRX reads the results that Visual Studio's test platform writes. Only the outcome Passed is a pass.
func readTRX(data []byte) (*report.Tests, error) {
	var run trxRun
	if err := report.DecodeXML(data, "<TestRun", &run); err != nil {
		return nil, fmt.Errorf("the report is not TRX: %w", err)
	}
	if run.Summary == nil {
		return nil, errors.New("the TRX report has no summary")
	}
	declared := map[string]report.Case{}
	for _, definition := range run.Definitions {
		class, _, _ := strings.Cut(definition.Method.Class, ",") // Older versions add the assembly.
		method, _, _ := strings.Cut(strings.TrimPrefix(definition.Method.Name, class+"."), "(")
		declared[definition.ID] = report.Case{Suite: class, Declared: strings.TrimSpace(method)}
	}
	all := &report.Tests{}
	run.Results.collect(all, declared, report.Case{})
	if all.Overflows(0) {
		return nil, report.ErrTooMany
	}
	// Tests end in any order, and namesakes are numbered by theirs.
	slices.SortStableFunc(all.Cases, func(a, b report.Case) int { return cmp.Or(cmp.Compare(a.Suite, b.Suite), cmp.Compare(a.Name, b.Name)) })
	aborted := slices.ContainsFunc(run.Summary.Notes, hostEnded.MatchString)
	if aborted || !slices.Contains([]string{"Completed", "Passed", "Failed", "Warning", "Inconclusive"}, run.Summary.Outcome) {
		all.Incomplete = "the test run ended before all its tests had run"
	}
	return all.Numbered(), nil
}

func (r trxResults) collect(all *report.Tests, declared map[string]report.Case, parent report.Case) {
	for _, result := range r.All {
		c := cmp.Or(declared[result.TestID], parent)
		before := len(all.Cases)
		result.Rows.collect(all, declared, c)
		c.Status = statusOf(result.Outcome)
		rows := report.Tests{Cases: all.Cases[before:]}
		if len(rows.Cases) > 0 && (c.Status != proof.Fail || rows.Counts().Failed > 0) {
			continue
		}
		c.Name = strings.TrimPrefix(result.Name, c.Suite+".")
		if variant, ok := strings.CutPrefix(c.Name, c.Declared); ok && c.Declared != "" {
			c.Variant = strings.TrimSpace(variant)
		}
		report.Keep(&c.Message, result.Message)
		report.Keep(&c.Output, strings.TrimSpace(result.Message+"\n"+result.Stack))
		all.Cases = append(all.Cases, c)
	}
}

func statusOf(outcome string) proof.Status {
	switch outcome {
	case "Passed":
		return proof.Pass
	case "Failed", "Error", "Timeout", "Aborted", "": // The schema's default is Error.
		return proof.Fail
	}
	return proof.Skip
}
