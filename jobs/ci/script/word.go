package script

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/errand-bot/errand/jobs/ci/expression"
)

// fieldEnd marks where the shell would split the value of a variable that has no quotes around it.
const fieldEnd = "\x00"

var (
	escaped       = regexp.MustCompile(`(?s)\\(.)`)
	escapedQuoted = regexp.MustCompile("\\\\([$`\"\\\\])")
	blanks        = regexp.MustCompile(`\s+`)
)

// text is the value of a word that is not split, with a gap for each part that is unknown.
func (s *shell) text(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	return s.parts(word.Parts, escaped, false)
}

// fields are the arguments that a word gives.
func (s *shell) fields(word *syntax.Word) []string {
	value := s.parts(word.Parts, escaped, true)
	if _, bare := word.Parts[0].(*syntax.ParamExp); value == "" && !bare {
		return []string{""}
	}
	return strings.FieldsFunc(value, func(r rune) bool { return string(r) == fieldEnd })
}

func (s *shell) parts(parts []syntax.WordPart, escapes *regexp.Regexp, split bool) string {
	var out strings.Builder
	for _, part := range parts {
		value := expression.Gap
		switch part := part.(type) {
		case *syntax.Lit:
			value = escapes.ReplaceAllString(part.Value, "$1")
			if out.Len() == 0 && strings.HasPrefix(part.Value, "~") {
				value = expression.Gap
			}
		case *syntax.SglQuoted:
			value = part.Value
		case *syntax.DblQuoted:
			value = s.parts(part.Parts, escapedQuoted, false)
		case *syntax.ParamExp:
			value = s.parameter(part)
			if split {
				value = blanks.ReplaceAllString(value, fieldEnd)
			}
		case *syntax.CmdSubst:
			if len(part.Stmts) == 1 && isPwd(part.Stmts[0]) {
				value = s.dir
			}
		}
		out.WriteString(value)
		if out.Len() > maxWord {
			return expression.Gap
		}
	}
	return out.String()
}

func isPwd(statement *syntax.Stmt) bool {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) == 1 && call.Args[0].Lit() == "pwd"
}

func (s *shell) parameter(p *syntax.ParamExp) string {
	if p.Param == nil || p.Excl || p.Length || p.Index != nil || p.Slice != nil || p.Repl != nil {
		return expression.Gap
	}
	value, set := s.lookUp(p.Param.Value)
	switch {
	case p.Exp == nil:
		return s.variable(p.Param.Value)
	case !slices.Contains([]string{":-", "-", ":=", "="}, p.Exp.Op.String()):
		return expression.Gap
	case set && value != "":
		return value
	}
	return s.text(p.Exp.Word)
}

// variable is unknown if it is not set here, since the machine may set it.
func (s *shell) variable(name string) string {
	if value, set := s.lookUp(name); set {
		return value
	}
	return expression.Gap
}

func (s *shell) lookUp(name string) (value string, set bool) {
	given := map[string]string{"PWD": s.dir, "GITHUB_WORKSPACE": s.root, "RUNNER_OS": "Linux", "CI": "true"}
	for _, variables := range []map[string]string{s.exported, s.locals, given} {
		if value, set := variables[name]; set {
			return value, true
		}
	}
	return "", false
}

func hasGlob(word *syntax.Word) bool {
	return slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		literal, ok := part.(*syntax.Lit)
		return ok && strings.ContainsAny(literal.Value, "*?{")
	})
}

// test reports whether a statement only tests something, and works out a comparison of two known words.
func (s *shell) test(statement *syntax.Stmt) (truth expression.Truth, isTest bool) {
	var words []string
	switch command := statement.Cmd.(type) {
	case *syntax.TestClause:
		if pair, ok := command.X.(*syntax.BinaryTest); ok {
			left, _ := pair.X.(*syntax.Word)
			right, _ := pair.Y.(*syntax.Word)
			words = []string{s.text(left), pair.Op.String(), s.text(right)}
		}
	case *syntax.CallExpr:
		if len(command.Args) == 0 || command.Args[0].Lit() != "[" && command.Args[0].Lit() != "test" {
			return expression.Maybe, false
		}
		for _, word := range command.Args[1:] {
			if word.Lit() != "]" {
				words = append(words, s.text(word))
			}
		}
	default:
		return expression.Maybe, false
	}
	if len(words) != 3 || !slices.Contains([]string{"=", "==", "!="}, words[1]) || strings.ContainsAny(words[0]+words[2], "*?["+expression.Gap) {
		return expression.Maybe, true
	}
	same := words[0] == words[2]
	return expression.Is(same == (words[1] != "!=") != statement.Negated), true
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./*?{}-]+$`)

// Line writes a call for a shell, which is left to expand its globs.
func Line(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = arg
		if !plainWord.MatchString(arg) {
			words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
