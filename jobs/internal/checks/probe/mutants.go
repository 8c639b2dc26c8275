package probe

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/proof"
)

const (
	// perLine bounds the mutants of one line. A line whose first few are noticed is seldom untested.
	perLine = 3
	// maxLineBytes leaves out generated and minified code, and maxMutantBytes what nobody could read in a report.
	maxLineBytes   = 400
	maxMutantBytes = 1000
)

// Mutant is one wrong version of a line.
type Mutant struct {
	proof.Edit
	// Was is the code that it replaces.
	Was string
}

var (
	// arid matches a line that no test is expected to pin down: a declaration for the compiler, or a line for a log.
	arid = regexp.MustCompile(`^\s*(?:[@#]|(?:pub |export |declare )*(?:import|package|use|using|type|interface|namespace|mod)\s+[\w{("*]|` +
		`from \S+ import\b|export [{*]|require\b|if (?:\w+\.)?TYPE_CHECKING|(?:\w+ )?"[\w./-]+"\s*$|__\w+__ =|` +
		`(?:\w+\.)*(?i:_?log(?:ger|ging)?|slog|console|debug|trace|tracing)(?:\.|::|!?\())`)
	// wording matches a line whose strings are for people, or name a module.
	wording = regexp.MustCompile(`(?i)raise|throw|error|exception|panic|warn|assert|expect|help|usage|descri|deprecat|message|msg|require\(|import\(`)
)

// Mutants returns a few for a line, the most telling first. Each keeps every name that the code declares.
func (f *File) Mutants(line int) []Mutant {
	from, to := f.tokens.OnLine(line)
	if from == to || len(f.lines[line-1]) > maxLineBytes || arid.MatchString(f.lines[line-1]) {
		return nil
	}
	// One of each kind comes before a second of any.
	var kinds [][]proof.Edit
	for _, operator := range []func(i int) []proof.Edit{f.neverTrue, f.otherOperator, f.leftOut, f.opposite, f.otherNumber, f.noResult, f.turnedRound} {
		var edits []proof.Edit
		for i := from; i < to; i++ {
			edits = append(edits, operator(i)...)
		}
		kinds = append(kinds, edits)
	}
	edits := Interleave(kinds)
	for i := from; i < to && len(edits) < perLine; i++ {
		edits = append(edits, f.otherString(i)...)
	}
	var mutants []Mutant
	for _, e := range edits {
		if len(mutants) < perLine && len(e.Text) <= maxMutantBytes && utf8.ValidString(e.Text) {
			mutants = append(mutants, Mutant{e, f.text[e.Offset : e.Offset+e.Length]})
		}
	}
	return mutants
}

// Interleave takes the first of each list, then the second of each, and so on.
func Interleave[T any](lists [][]T) (all []T) {
	lists = slices.Clone(lists)
	for round := 0; len(lists) > 0; round++ {
		lists = slices.DeleteFunc(lists, func(list []T) bool { return len(list) <= round })
		for _, list := range lists {
			all = append(all, list[round])
		}
	}
	return all
}

func (f *File) neverTrue(i int) []proof.Edit { return f.withCondition(i, f.dialect.Never) }

// turnedRound leaves a negation to the operator that drops it.
func (f *File) turnedRound(i int) []proof.Edit {
	return slices.DeleteFunc(f.withCondition(i, f.dialect.Not), func(e proof.Edit) bool { return f.text[e.Offset] == '!' })
}

func (f *File) withCondition(i int, form string) []proof.Edit {
	if !slices.Contains([]string{"if", "elif", "elsif", "elseif", "unless"}, f.tokens[i].Text) {
		return nil
	}
	from, to := f.condition(i)
	return f.wrap(from, to, form)
}

var otherOperators = map[string]string{
	"==": "!=", "!=": "==", "===": "!==", "!==": "===", "&&": "||", "||": "&&", "??": "&&",
	"<": "<=", "<=": "<", ">": ">=", ">=": ">",
	"+": "-", "-": "+", "*": "+", "/": "*", "//": "*", "%": "*", "+=": "-=", "-=": "+=",
}

func (f *File) otherOperator(i int) []proof.Edit {
	t := f.tokens
	if t[i].Text == "!" && !f.endsValue(i-1) && i+1 < len(t) && (t[i+1].Kind == source.Word || t[i+1].Text == "(" || t[i+1].Text == "@") {
		return []proof.Edit{f.replace(i, i+2, t[i+1].Text)}
	}
	other := otherOperators[t[i].Text]
	if other == "" || i+1 == len(t) || !f.endsValue(i-1) {
		return nil
	}
	// Layout tells an operator from a pointer, a sign and the bracket of a type's parameters.
	spaceBefore, spaceAfter := t[i-1].End() < t[i].Start, t[i].End() < t[i+1].Start
	switch t[i].Text {
	case "<", ">":
		if !spaceBefore || !spaceAfter {
			return nil
		}
	case "+", "-", "*", "/", "%", "+=":
		isPointer := t[i].Text == "*" && (!spaceBefore && t[i-1].Text == "]" || t.StartsLine(i-1) && !f.continues(i-1) && f.hasSemicolons)
		if spaceBefore != spaceAfter || isPointer || t[i-1].Kind == source.String || t[i+1].Kind == source.String {
			return nil
		}
	}
	return []proof.Edit{f.replace(i, i+1, other)}
}

var keywords = regexp.MustCompile(`^(?:return|if|elif|else|while|in|and|or|not|case|yield|await|move|import|function)$`)

func (f *File) endsValue(i int) bool {
	return i >= 0 && (f.tokens[i].Nesting() < 0 || f.tokens[i].Kind != source.Symbol && !keywords.MatchString(f.tokens[i].Text))
}

// opposite swaps a word for its opposite, where it is a constant, an operator or a function that is called.
func (f *File) opposite(i int) []proof.Edit {
	t := f.tokens
	if t[i].Kind != source.Word || slices.Contains([]string{"def", "func", "fn", "fun", "function"}, t.Text(i-1)) {
		return nil
	}
	if t[i].Text == "not" && i+1 < len(t) {
		return []proof.Edit{f.replace(i, i+2, t[i+1].Text)}
	}
	isBare := slices.Contains([]string{"true", "false", "and", "or", "break", "continue"}, strings.ToLower(t[i].Text))
	for pair := range strings.FieldsSeq(f.dialect.Opposites) {
		words := strings.Split(pair, "/")
		if k := slices.Index(words, t[i].Text); k >= 0 && (isBare || t.Text(i+1) == "(") {
			return []proof.Edit{f.replace(i, i+1, words[1-k])}
		}
	}
	return nil
}

func (f *File) otherNumber(i int) []proof.Edit {
	t := f.tokens
	if t[i].Kind != source.Number || t.Text(i-1) == "." {
		return nil
	}
	whole, fraction, hasFraction := strings.Cut(t[i].Text, ".")
	n, err := strconv.Atoi(whole)
	if err != nil || whole[0] == '0' && whole != "0" {
		return nil
	}
	next := strconv.Itoa(n + 1)
	if hasFraction {
		next += "." + fraction
	}
	return []proof.Edit{f.replace(i, i+1, next)}
}

// otherString lengthens a string, unless it is a docstring or a message.
func (f *File) otherString(i int) []proof.Edit {
	t := f.tokens[i]
	quote := t.Text[:1]
	isShort := len(t.Text) >= 2 && strings.Count(t.Text, quote) == 2 && strings.HasSuffix(t.Text, quote) && !strings.Contains(t.Text, "\n")
	isCharacter := quote == "'" && utf8.RuneCountInString(strings.Replace(t.Text, `\`, "", 1)) == 3
	if t.Kind != source.String || quote == "/" || isCharacter || !isShort || strings.Count(t.Text, " ") > 2 || wording.MatchString(f.lines[t.Line-1]) {
		return nil
	}
	return []proof.Edit{f.replace(i, i+1, strings.TrimSuffix(t.Text, quote)+"~"+quote)}
}

func (f *File) noResult(i int) []proof.Edit {
	if f.isLastValue(i) {
		return []proof.Edit{f.replace(i, f.statementEnd(i), f.dialect.Nothing)}
	}
	if f.tokens[i].Text != "return" || f.dialect.Nothing == "" || i+1 == len(f.tokens) || f.tokens.StartsLine(i+1) {
		return nil
	}
	end := f.statementEnd(i + 1)
	if end <= i+1 || end == i+2 && slices.Contains([]string{"true", "false", "none", "nil", "null", "undefined"}, strings.ToLower(f.tokens[i+1].Text)) {
		return nil
	}
	return []proof.Edit{f.replace(i+1, end, f.dialect.Nothing)}
}

var noValue = regexp.MustCompile(`^(?:return|end|if|unless|case|match|while|for|loop|begin|raise|true|false|nil|None)$`)

// isLastValue reports whether a token begins the line whose value a function gives without a "return".
func (f *File) isLastValue(i int) bool {
	t := f.tokens
	if f.dialect.Returns == nil || !t.StartsLine(i) || f.continues(i) || t[i].Nesting() < 0 || noValue.MatchString(t[i].Text) {
		return false
	}
	end, depth := f.statementEnd(i), indent(f.lines[t[i].Line-1])
	if end <= i || t.Text(end) != "end" && t.Text(end) != "}" || indent(f.lines[t[end].Line-1]) >= depth {
		return false
	}
	const reach = 200
	for line := t[i].Line - 1; line > max(0, t[i].Line-reach); line-- {
		if text := f.lines[line-1]; strings.TrimSpace(text) != "" && indent(text) < depth {
			return f.dialect.Returns.MatchString(text)
		}
	}
	return false
}

// effect matches a statement that calls something or changes it, and declares nothing.
var effect = regexp.MustCompile(`^(?:await |defer |delete |del )?[$*]?\w+(?:(?:\.|->|::)\w+|\[[^\]]*\])*(?:\(|\+\+|--| ?[-+|&*]?= ?[^=>~])`)

var declaration = regexp.MustCompile(`^(?:(?:if|for|while|switch|catch|return|func|function|super|this|import|var|const|type)\(|\w+ ?=|(?:module\.)?exports\b|\S+\.prototype\.)`)

// leftOut keeps a statement from running.
func (f *File) leftOut(i int) []proof.Edit {
	t, line := f.tokens, f.lines[f.tokens[i].Line-1]
	code := strings.TrimLeft(line, " \t")
	if !t.StartsLine(i) || code == line || f.continues(i) || !effect.MatchString(code) || f.isLastValue(i) {
		return nil
	}
	// Where assigning declares, a plain name must be an old one. It is if the lines above mention it.
	if declaration.MatchString(code) && (t.Text(i+1) != "=" || !f.isMentionedAbove(i)) {
		return nil
	}
	end := f.statementEnd(i)
	if end <= i || t[end-1].Text == "," || t[end-1].Text == ":" || t[end-1].Text == "}" && t.Text(end) != ";" {
		return nil
	}
	if t.Text(end) == ";" {
		end++
	} else if f.hasSemicolons {
		return nil // It is a value, or a part of something longer.
	}
	return f.wrap(i, end, f.dialect.Unrun)
}

func (f *File) isMentionedAbove(i int) bool {
	const reach = 200
	return slices.ContainsFunc(f.tokens[max(0, i-reach):i], func(t source.Token) bool { return t.Text == f.tokens[i].Text })
}
