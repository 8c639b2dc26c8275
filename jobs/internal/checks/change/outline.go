package change

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
)

// outline is a file's text with the places at which it may declare a test.
type outline struct {
	// raw has the lines as written, and code the same lines without comments.
	raw, code []string
	// functions and labels are keyed by the name that a runner would report.
	functions map[string][]declaration
	labels    map[string][]declaration
	// classes has the lines at which those of each name begin.
	classes map[string][]int
}

// declaration is a name as the source spells it, on a line that counts from 0.
type declaration struct {
	line     int
	spelling string
	// called is set for a label that is the argument of it() or test().
	called bool
}

const literalPattern = `"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\x60(?:\\.|[^\x60\\\n])*\x60`

var (
	literals        = regexp.MustCompile(literalPattern)
	functionPattern = regexp.MustCompile(`\b(?:func|def|fn|function|sub|fun|void|Task)\s+([\pL_][\pL\pN_]*)`)
	labelPattern    = regexp.MustCompile(`((?:^|[^.\w]|\bt\.)(?:it|test)(?:\.\w+)*(?:\(\s*| ))?(` + literalPattern + `)`)
	escapePattern   = regexp.MustCompile(`\\(?:u\{?([0-9a-fA-F]{4,5})\}?|x([0-9a-fA-F]{2})|(.))`)
)

func (f *file) outline(s side) *outline {
	if f.outlines[s] == nil {
		text := f.text[s]
		if !f.inline[s].IsEmpty() {
			text = f.inline[s].TestsInPlace()
		}
		f.outlines[s] = newOutline(f.language, text)
	}
	return f.outlines[s]
}

func newOutline(language *source.Language, text string) *outline {
	o := &outline{
		raw: strings.Split(text, "\n"), code: language.Lines(text),
		functions: map[string][]declaration{}, labels: map[string][]declaration{}, classes: map[string][]int{},
	}
	if language == nil {
		return o
	}
	for i, line := range o.code {
		if m := classHeader.FindStringSubmatch(line); m != nil {
			o.classes[m[1]] = append(o.classes[m[1]], i)
		}
		for _, m := range functionPattern.FindAllStringSubmatch(line, -1) {
			o.functions[m[1]] = append(o.functions[m[1]], declaration{line: i, spelling: m[1]})
		}
		for _, m := range labelPattern.FindAllStringSubmatch(line, -1) {
			spelling := m[2][1 : len(m[2])-1]
			key := labelKey(spelling)
			o.labels[key] = append(o.labels[key], declaration{line: i, spelling: spelling, called: m[1] != ""})
			if m[1] != "" { // Rails makes a method of it, and reports that.
				method := "test_" + strings.Join(strings.Fields(spelling), "_")
				o.functions[method] = append(o.functions[method], declaration{line: i, spelling: spelling})
			}
		}
	}
	return o
}

// labelKey undoes escapes and evens out spaces, which runners write each in their own way. Backslashes go altogether,
// so that it makes no difference whether a name has been unescaped before.
func labelKey(name string) string {
	name = escapePattern.ReplaceAllStringFunc(name, func(escape string) string {
		m := escapePattern.FindStringSubmatch(escape)
		if point, err := strconv.ParseInt(m[1]+m[2], 16, 32); err == nil {
			return string(rune(point))
		}
		if m[3] == "t" || m[3] == "n" {
			return " "
		}
		return m[3]
	})
	return strings.Join(strings.Fields(strings.ReplaceAll(name, `\`, "")), " ")
}

// calls returns the calls of it() or test() that declare a test. Jest puts the names of its groups before its own.
func (o *outline) calls(name string) []declaration {
	for name = labelKey(name); name != ""; _, name, _ = strings.Cut(name, " ") {
		var calls []declaration
		for _, d := range o.labels[name] {
			if d.called {
				calls = append(calls, d)
			}
		}
		if len(calls) > 0 {
			return calls
		}
	}
	return nil
}

// words returns the lines on which a name stands as a word.
func (o *outline) words(name string) []declaration {
	var found []declaration
	for i, line := range o.code {
		if hasWord(line, name) {
			found = append(found, declaration{line: i, spelling: name})
		}
	}
	return found
}

var classHeader = regexp.MustCompile(`^\s*(?:\w+ )*class (\w+)`)

// inClass picks, from the declarations of one name, those in the class with which a suite's name ends. It keeps them
// all if the file has no such class, or if that may inherit the test from another of the file.
func (o *outline) inClass(all []declaration, suite string) []declaration {
	name := suite[strings.LastIndexAny(suite, `.$:\`)+1:]
	if len(all) == 0 || len(o.classes[name]) != 1 {
		return all
	}
	header := o.classes[name][0]
	end := o.blockEnd(header)
	own := slices.DeleteFunc(slices.Clone(all), func(d declaration) bool { return d.line < header || d.line >= end })
	isInScope := func(line int) bool { return indent(o.raw[line]) <= indent(o.raw[header]) }
	for parent := range identifiers(o.code[header]) {
		if len(own) == 0 && parent != name && slices.ContainsFunc(o.classes[parent], isInScope) {
			return all
		}
	}
	return own
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

var attribute = regexp.MustCompile(`^(?:@|#\[|\[[A-Z])`)

// blockStart takes in the decorators and attributes above a declaration.
func (o *outline) blockStart(declaration int) int {
	start := declaration
	for i := declaration - 1; i >= 0; i-- {
		text := strings.TrimSpace(o.raw[i])
		if attribute.MatchString(text) && !strings.Contains(text, " fn ") {
			start = i
		} else if text == "" || indent(o.raw[i]) <= indent(o.raw[declaration]) && text[0] != ')' && text[0] != ']' {
			break
		}
	}
	return start
}

var continuation = regexp.MustCompile(`^\s*(?:\{|(?:then|else|elif|fi|do|done)\b)`)

// blockEnd follows a declaration for as long as a bracket is open or the lines are indented further.
func (o *outline) blockEnd(declaration int) int {
	depth, end := 0, declaration
	for i := declaration; i < len(o.code); i++ {
		line := o.code[i]
		if line == "" {
			continue
		}
		outside := indent(o.raw[i]) <= indent(o.raw[declaration])
		if i > declaration && depth <= 0 && outside && !continuation.MatchString(line) {
			break
		}
		// A bracket that closes at the declaration's indent ends it, whatever a regular expression did to the count.
		closes := i > declaration && outside && closer.MatchString(line)
		for _, r := range literals.ReplaceAllString(line, "") {
			if strings.ContainsRune("({[", r) {
				depth++
			} else if strings.ContainsRune(")}]", r) {
				depth--
			}
		}
		end = i + 1
		if closes {
			break
		}
	}
	return max(end, declaration+1)
}

var closer = regexp.MustCompile(`^\s*\}\)?;?$`)
