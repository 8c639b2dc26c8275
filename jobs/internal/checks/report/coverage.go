package report

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Coverage counts the statements or lines that the tests ran.
type Coverage struct {
	Covered int64 `json:"covered"`
	Total   int64 `json:"total"`

	// places are those of the whole report, where it has just been read.
	places Blocks
}

// Percent is the share that was covered, from 0 to 100.
func (c Coverage) Percent() float64 { return 100 * float64(c.Covered) / float64(max(c.Total, 1)) }

// Blocks merges repeated entries: a place is covered if any of them says so.
type Blocks map[string]Coverage

// Add records a place of some size.
func (b Blocks) Add(place string, size int64, hit bool) {
	c := Coverage{Total: size, Covered: min(b[place].Covered, size)}
	if hit {
		c.Covered = size
	}
	b[place] = c
}

// Sum fails for a report that measures no code.
func (b Blocks) Sum() (Coverage, error) {
	sum := Coverage{places: b}
	for _, c := range b {
		sum.Covered = sum.Covered + c.Covered
		sum.Total = sum.Total + c.Total
	}
	if sum.Total == 0 {
		return sum, errors.New("the coverage report measures no code")
	}
	return sum, nil
}

var lcovLine = regexp.MustCompile(`^DA:(\d+),(\d+)`)

// LCOV reads an lcov trace file.
func LCOV(data []byte) (Coverage, error) {
	b, file := Blocks{}, ""
	for line := range Lines(data) {
		if name, ok := strings.CutPrefix(line, "SF:"); ok {
			file = name
		} else if m := lcovLine.FindStringSubmatch(line); m != nil {
			b.Add(file+":"+m[1], 1, m[2] != "0")
		}
	}
	return b.Sum()
}

// Cobertura reads a Cobertura XML report.
func Cobertura(data []byte) (Coverage, error) {
	var doc struct {
		XMLName xml.Name `xml:"coverage"`
		Classes []struct {
			File  string `xml:"filename,attr"`
			Lines []struct {
				Number string  `xml:"number,attr"`
				Hits   float64 `xml:"hits,attr"`
			} `xml:"lines>line"`
		} `xml:"packages>package>classes>class"`
	}
	if bytes.Count(data, []byte("<")) > maxElements {
		return Coverage{}, fmt.Errorf("the report has more than %d tags", maxElements)
	}
	if err := xml.Unmarshal(data, &doc); err != nil {
		return Coverage{}, fmt.Errorf("the report is not Cobertura XML: %w", err)
	}
	b := Blocks{}
	for _, class := range doc.Classes {
		for _, line := range class.Lines {
			b.Add(class.File+":"+line.Number, 1, line.Hits > 0)
		}
	}
	return b.Sum()
}
