package report

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/errand-bot/errand/jobs/proof"
)

var (
	// proveHeader names the file whose output follows, or says why that is skipped.
	proveHeader = regexp.MustCompile(`(?m)^(?:\[[\d:]+\] )?([^\s#]\S*) \.{2,} (skipped: .*)?\r?$`)
	proveResult = regexp.MustCompile(`(?m)^Result: (?:PASS|FAIL|NOTESTS)\r?$`)
	// proveVerdict is prove's own word on a file, and no test.
	proveVerdict = regexp.MustCompile(`(?m)^ok(?: +\d+ ms.*)?\r?$`)
	proveDubious = regexp.MustCompile(`(?m)^(?:Dubious, test returned|No subtests run)`)
)

// prove reads what prove -v prints. Each file is a suite. One that dies has lost the tests that were still to come.
func prove(data []byte) (*Tests, error) {
	headers := proveHeader.FindAllSubmatchIndex(data, maxBroken+1)
	all := &Tests{}
	if len(headers) > maxBroken {
		return nil, ErrTooMany
	}
	for i, at := range headers {
		file, output := strings.TrimPrefix(string(data[at[2]:at[3]]), workspace), data[at[1]:]
		if i+1 < len(headers) {
			output = data[at[1]:headers[i+1][0]]
		}
		if at[4] >= 0 {
			all.Cases = append(all.Cases, Case{Name: file, File: file, Status: proof.Skip})
			continue
		}
		own, err := plainTAP(proveVerdict.ReplaceAll(output, nil))
		own = cmp.Or(own, &Tests{})
		for _, c := range own.Cases {
			c.Suite = file
			c.Source = file
			all.Cases = append(all.Cases, c)
		}
		all.Broken = append(all.Broken, own.Broken...)
		switch {
		case strings.HasPrefix(own.Incomplete, "Bail out!") || strings.Contains(string(output), "Further testing stopped"):
			all.Incomplete = "prove stopped at " + file
		case err != nil || own.Incomplete != "":
			all.Broken = append(all.Broken, Broken{Name: file, Status: proof.NoBuild, Output: kept(string(output))})
		case own.Counts().Failed == 0 && proveDubious.Match(output):
			all.Broken = append(all.Broken, Broken{Name: file, Status: proof.Fail, Output: kept(string(output))})
		}
		if all.Overflows(0) {
			return nil, ErrTooMany
		}
	}
	// Results ahead of the first file are those of some other program in the same script.
	if before, err := plainTAP(data[:headers[0][0]]); err == nil {
		return Merge(before, all), nil
	}
	return all.Numbered(), nil
}
