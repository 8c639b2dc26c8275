package probe

import (
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/proof"
)

// Spoil makes each assertion on some lines expect what cannot be so. Sure is set if one of them is reached whenever the
// test runs to its end, so that a pass can have no honest reason. Where the test can leave with nothing asserted, only
// those after that are spoilt, since the ones before would hide that they are never reached.
func (f *File) Spoil(first, last int) (edits []proof.Edit, sure bool) {
	from, _ := f.tokens.OnLine(first)
	_, to := f.tokens.OnLine(last)
	hasLeft := false
	for i := from; i < to; i++ {
		if f.tokens[i].Kind != source.Word {
			continue
		}
		hasLeft = hasLeft || f.leavesUnasserted(i)
		for _, e := range slices.Concat(f.spoilCall(i), f.spoilStatement(i), f.spoilGuard(i)) {
			if hasLeft {
				edits, sure, hasLeft = nil, false, false
			}
			edits = append(edits, e)
			sure = sure || f.isReached(from, i)
		}
	}
	return edits, sure
}

// bareReturn matches a line that does nothing but leave, perhaps on a condition, and opensBranch the line of such a condition.
var (
	bareReturn  = regexp.MustCompile(`^\s*(?:if\b.*[):{] *)?(?:return|next)(?:;? *\}?| (?:if|unless) .*)\s*$`)
	opensBranch = regexp.MustCompile(`^\s*if\b`)
	// isAboutPlatform matches the conditions for which a test rightly stops short.
	isAboutPlatform = regexp.MustCompile(`(?i)platform|windows|\bos\b|goos|support|short|\berr\b`)
)

// leavesUnasserted reports whether a token is a way out of a test whose branch does nothing else.
func (f *File) leavesUnasserted(i int) bool {
	if text := f.tokens[i].Text; text != "return" && text != "next" {
		return false
	}
	line := f.tokens[i].Line
	condition := f.lines[line-1]
	if !bareReturn.MatchString(condition) {
		return false
	}
	if !branches.MatchString(condition) && i > 0 {
		condition = f.lines[f.tokens[i-1].Line-1]
		if !opensBranch.MatchString(condition) {
			return false
		}
	}
	return !isAboutPlatform.MatchString(condition) && !strings.Contains(condition, "assert.")
}

func (f *File) spoilCall(name int) []proof.Edit {
	t := f.tokens
	open := name + 1
	if t.Text(open) == "!" {
		open++
	}
	isBare := f.dialect.BareCalls && open < len(t) && !t.StartsLine(open) && t[open].Start > t[name].End()
	if t.Text(open) != "(" && !isBare {
		return nil
	}
	start := name
	for slices.Contains([]string{".", "->", "::"}, t.Text(start-1)) {
		start--
		if start == 0 || t[start-1].Kind != source.Word {
			break
		}
		start--
	}
	if slices.ContainsFunc(strings.Fields(f.dialect.Negators), func(word string) bool { return t.Text(start-1) == word || t.Text(start-2) == word }) {
		return nil
	}
	callee := strings.Join(strings.Fields(f.between(start, open)), "")
	for _, a := range f.dialect.Assertions {
		if !a.Callee.MatchString(callee) {
			continue
		}
		if a.Rename != "" {
			return []proof.Edit{f.replace(name, name+1, a.Rename)}
		}
		arguments := f.arguments(open+1, t.Closer(open))
		if isBare {
			arguments = f.arguments(open, f.statementEnd(open))
		}
		if len(arguments) <= a.Argument || a.MaxArguments > 0 && len(arguments) > a.MaxArguments {
			return nil
		}
		return f.spoilValue(arguments[a.Argument][0], arguments[a.Argument][1], a.Form)
	}
	return nil
}

// spoilValue leaves alone an assertion of plain falsehood, which marks a place that must not be reached, and one
// of plain truth, which asks nothing.
func (f *File) spoilValue(from, to int, form string) []proof.Edit {
	if to == from+1 && form == f.dialect.Not && slices.Contains([]string{"false", "False", "0", "true", "True"}, f.tokens[from].Text) {
		return nil
	}
	return f.wrap(from, to, form)
}

// arguments parts some tokens at their commas.
func (f *File) arguments(from, end int) (all [][2]int) {
	for from < end {
		to := f.tokens[:end].Find(from, func(i int) bool { return f.tokens[i].Text == "," })
		if to < 0 {
			to = end
		}
		all = append(all, [2]int{from, to})
		from = to + 1
	}
	return all
}

// spoilStatement keeps an equation one, so that a value which equals everything goes on passing.
func (f *File) spoilStatement(keyword int) []proof.Edit {
	t := f.tokens
	if t[keyword].Text != f.dialect.AssertStatement {
		return nil
	}
	from, to := keyword+1, f.statementEnd(keyword+1)
	if to <= from {
		return nil
	}
	find := func(from int, texts ...string) int {
		return t[:to].Find(from, func(i int) bool { return slices.Contains(texts, t[i].Text) })
	}
	if message := find(from, ","); message >= 0 {
		to = message
	}
	if equals := find(from, "=="); equals >= 0 && find(equals+1, "==") < 0 && find(from, "not", "and", "or", "if") < 0 {
		return f.wrap(equals+1, to, f.dialect.Unequal)
	}
	return f.spoilValue(from, to, f.dialect.Not)
}

func (f *File) spoilGuard(keyword int) []proof.Edit {
	if f.dialect.Complaint == nil || f.tokens[keyword].Text != "if" {
		return nil
	}
	from, to := f.condition(keyword)
	if from >= to || to+1 >= len(f.tokens) || !f.dialect.Complaint.MatchString(f.text[f.tokens[to+1].Start:]) {
		return nil
	}
	return f.wrap(from, to, f.dialect.Not)
}

var (
	// branches matches code after which the rest of a line or a block may not run, or may fail unheard.
	branches = regexp.MustCompile(`\b(?:if|else|elif|unless|case|switch|match|select|while|try|catch|except|rescue|go|lambda)\b|&&|\|\||\?`)
	// defers matches the start of a function that may never be called.
	defers = regexp.MustCompile(`\{|=>| -> `)
	// entered matches the head of a block that runs whenever it is come to.
	entered = regexp.MustCompile(`^\s*(?:\{|for\b|(?:async )?with\b|(?:async )?def test|func Test|class\b|int main\b|(?:await )?(?:\w+\.)?(?:it|test|describe|Run)\b)|\.forEach\(`)
	// leaves matches a way out of a test, and what turns its failure into a pass.
	leaves = regexp.MustCompile(`(?i)^(?:return|continue|break|goto|skip\w*|\w*raises\w*|suppress|should_panic|expected\w*exception\w*|recover)$`)
)

// isReached reports whether nothing in a test can lead round one of its tokens.
func (f *File) isReached(start, at int) bool {
	t := f.tokens
	if slices.ContainsFunc(t[start:at], func(t source.Token) bool { return leaves.MatchString(t.Text) }) {
		return false
	}
	line := t[at].Line
	lineStart, _ := t.OnLine(line)
	if lineStart < at && !f.isHead(start, line) && (branches.MatchString(f.between(lineStart, at)) || defers.MatchString(f.between(lineStart, at))) {
		return false
	}
	for depth := indent(f.lines[line-1]); line > t[start].Line; {
		line--
		from, to := t.OnLine(line)
		if text := f.lines[line-1]; from < to && t.StartsLine(from) && indent(text) < depth {
			depth = indent(text)
			if !f.isHead(start, line) && !entered.MatchString(text) {
				return false
			}
		}
	}
	return true
}

// isHead reports whether a line is no deeper than the one that begins a test, and has no branch.
func (f *File) isHead(start, line int) bool {
	text, first := f.lines[line-1], f.tokens[start].Line
	return indent(text) <= indent(f.lines[first-1]) && !branches.MatchString(text) && (line == first || f.isAttributed(first, line))
}

// isAttributed reports whether a line is the declaration to which the attributes from another line on belong.
func (f *File) isAttributed(first, line int) bool {
	depth := indent(f.lines[first-1])
	return !slices.ContainsFunc(f.lines[first-1:line-1], func(text string) bool {
		return indent(text) <= depth && strings.IndexAny(strings.TrimSpace(text), "@#[)]") != 0
	})
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
