package known

import (
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
)

// The formats that can be read: the ecosystems' own, and then those that many tools share.
var (
	TestFormats = append(ownTestFormats,
		ecosystem.TestFormat{Name: policy.FormatJUnit, Read: report.JUnit, File: reportFile(`<testsuite`, ".xml")},
		ecosystem.TestFormat{
			Name: policy.FormatTAP, Read: report.TAP, Recognisable: true, File: reportFile(`(?m)^(TAP version|1\.\.\d|(not )?ok\b)`, ".tap"),
		},
	)
	CoverageFormats = append(ownCoverageFormats,
		ecosystem.CoverageFormat{Name: policy.CoverageLCOV, Read: report.LCOV},
		ecosystem.CoverageFormat{Name: policy.CoverageCobertura, Read: report.Cobertura},
	)

	ownTestFormats     = list(func(e *ecosystem.Ecosystem) []ecosystem.TestFormat { return e.TestFormats })
	ownCoverageFormats = list(func(e *ecosystem.Ecosystem) []ecosystem.CoverageFormat { return e.CoverageFormats })
)

// ReportFiles tells the files of each format in which a command can report, findings included.
var ReportFiles = func() map[policy.Format]ecosystem.ReportFile {
	files := map[policy.Format]ecosystem.ReportFile{policy.FormatSARIF: reportFile(`"runs"\s*:`, ".sarif", ".json")}
	for _, format := range TestFormats {
		files[format.Name] = format.File
	}
	return files
}()

func reportFile(content string, extensions ...string) ecosystem.ReportFile {
	return ecosystem.ReportFile{Extensions: extensions, Content: regexp.MustCompile(content)}
}

// TestFormat finds a format by its name. One that is not known has no Read.
func TestFormat(name policy.Format) ecosystem.TestFormat {
	for _, format := range TestFormats {
		if format.Name == name {
			return format
		}
	}
	return ecosystem.TestFormat{}
}

// CoverageFormat finds a format by its name. One that is not known has no Read.
func CoverageFormat(name policy.CoverageFormat) ecosystem.CoverageFormat {
	for _, format := range CoverageFormats {
		if format.Name == name {
			return format
		}
	}
	return ecosystem.CoverageFormat{}
}
