package golang

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
)

var goBlock = regexp.MustCompile(`^(.+:\d+\.\d+,\d+\.\d+) (\d{1,9}) (\d+)$`)

// ReadCoverage reads a profile of "go test -coverprofile".
func ReadCoverage(data []byte) (report.Coverage, error) {
	b := report.Blocks{}
	for line := range report.Lines(data) {
		if m := goBlock.FindStringSubmatch(line); m != nil {
			size, _ := strconv.ParseInt(m[2], 10, 64)
			b.Add(m[1], size, m[3] != "0")
		} else if line != "" && !strings.HasPrefix(line, "mode: ") {
			return report.Coverage{}, errors.New("the report is not a Go cover profile")
		}
	}
	return b.Sum()
}
