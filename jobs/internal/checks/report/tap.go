package report

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/proof"
)

// maxTAPDepth bounds the work that a report of ever deeper subtests can cause.
const maxTAPDepth = 32

var (
	tapPoint     = regexp.MustCompile(`^(not )?ok(?:$|\s+(\d+\b)?\s*(?:- ?)?(.*)$)`)
	tapPlan      = regexp.MustCompile(`^1\.\.(\d+)\s*(#.*)?$`)
	tapDirective = regexp.MustCompile(`(?i)(?:^|\s)#\s*(skip|todo|pending|disabled|ignored|time=)\S*(?:\s.*)?$`)
	tapUnescape  = strings.NewReplacer(`\#`, "#", `\\`, `\`)
)

// tapLevel holds the results at one depth until the line that sums them up.
type tapLevel struct {
	indent  int
	cases   []Case
	points  int
	planned int
	hasPlan bool
}

// tapResult is a result line, which is held back until the lines that explain it have been read.
type tapResult struct {
	Case
	level    *tapLevel
	children []Case
	isGroup  bool
}

type tapReader struct {
	tests    Tests
	levels   []*tapLevel
	last     *tapResult
	points   int
	inYAML   bool
	yaml     int    // the indent of the open YAML block
	comments string // since the last result
}

// TAP reads the Test Anything Protocol, with subtests nested by indentation, or several programs' as prove -v prints it.
func TAP(data []byte) (*Tests, error) {
	if proveHeader.Match(data) && proveResult.Match(data) {
		return prove(data)
	}
	return plainTAP(data)
}

func plainTAP(data []byte) (*Tests, error) {
	top := &tapLevel{}
	r := &tapReader{levels: []*tapLevel{top}}
	for line := range Lines(data) {
		r.read(line)
		if r.points > MaxTests {
			return nil, ErrTooMany
		}
	}
	r.flush()
	if len(r.levels) > 1 {
		r.incomplete("the output ends inside a group of tests")
	}
	if top.points == 0 && !top.hasPlan && r.tests.Incomplete == "" {
		return nil, errors.New("the output has no TAP results")
	}
	if !top.hasPlan {
		r.incomplete("the output has no plan (1..N), so it may have been cut short")
	}
	r.checkPlan(top)
	r.tests.Cases = append(r.tests.Cases, top.cases...)
	return r.tests.Numbered(), nil
}

func (r *tapReader) incomplete(why string) { r.tests.Incomplete = cmp.Or(r.tests.Incomplete, why) }

func (r *tapReader) checkPlan(l *tapLevel) {
	if l.hasPlan && l.planned != l.points {
		r.incomplete(fmt.Sprintf("%d tests were planned and %d reported", l.planned, l.points))
	}
}

func (r *tapReader) read(line string) {
	text := strings.TrimLeft(line, " \t")
	indent := len(line) - len(text)
	if r.inYAML && (indent >= r.yaml || text == "") {
		r.inYAML = text != "..." || indent != r.yaml
		if r.inYAML {
			r.last.isGroup = r.last.isGroup || text == "type: 'suite'"
			Keep(&r.last.Output, text)
		}
		return
	}
	r.inYAML = false
	if m := tapPoint.FindStringSubmatch(text); m != nil {
		r.point(indent, m[1] == "", m[3])
	} else if m := tapPlan.FindStringSubmatch(text); m != nil {
		r.flush()
		n, _ := strconv.Atoi(m[1])
		l := r.level(indent)
		// Plans add up, because a script may run several TAP programs in a row.
		l.planned = l.planned + n
		l.hasPlan = true
	} else if strings.HasPrefix(text, "Bail out!") {
		r.incomplete(text)
	} else if text == "---" && r.last != nil && indent > r.last.level.indent {
		r.inYAML = true
		r.yaml = indent
	} else if strings.HasPrefix(text, "#") && !strings.HasPrefix(text, "# Subtest") {
		Keep(&r.comments, strings.TrimSpace(text[1:]))
	}
}

// level finds or opens the level of an indent.
func (r *tapReader) level(indent int) *tapLevel {
	i := len(r.levels) - 1
	for r.levels[i].indent > indent {
		i--
	}
	if r.levels[i].indent == indent || len(r.levels) > maxTAPDepth {
		return r.levels[i]
	}
	l := &tapLevel{indent: indent}
	r.levels = slices.Insert(r.levels, i+1, l)
	return l
}

func (r *tapReader) point(indent int, ok bool, name string) {
	before := r.comments
	r.flush()
	p := &tapResult{Case: Case{Status: proof.Fail}, level: r.level(indent)}
	p.level.points++
	r.points++
	if ok {
		p.Status = proof.Pass
	}
	if m := tapDirective.FindStringSubmatch(name); m != nil {
		name = strings.TrimSuffix(name, m[0])
		if word := strings.ToLower(m[1]); word == "todo" || word != "time=" && ok {
			p.Status = proof.Skip
		}
	}
	name = strings.TrimPrefix(tapUnescape.Replace(strings.TrimSpace(name)), workspace)
	p.Name = cmp.Or(short(name), "unnamed")
	p.Declared = name
	if isScript(name) { // Node prints what stopped a file before the file's result.
		p.Output = before
	}
	for top := r.levels[len(r.levels)-1]; top != p.level; top = r.levels[len(r.levels)-1] {
		r.checkPlan(top)
		p.children = append(top.cases, p.children...)
		p.isGroup = true
		r.levels = r.levels[:len(r.levels)-1]
	}
	r.last = p
}

// flush files the last result. A group is listed itself only when it fails or is skipped and none of its tests says so.
func (r *tapReader) flush() {
	p, after := r.last, r.comments
	r.last = nil
	r.comments = ""
	if p == nil {
		return
	}
	explained := p.Status == proof.Pass
	for _, c := range p.children {
		explained = explained || c.Status == p.Status
		c.Name = short(p.Name + nesting + c.Name)
		p.level.cases = append(p.level.cases, c)
	}
	if p.Output == "" {
		p.Output = after
	}
	switch {
	case p.isGroup && explained:
	case p.level.indent == 0 && isScript(p.Name):
		r.tests.addScript(p.Case, true)
	default:
		p.level.cases = append(p.level.cases, p.Case)
	}
}
