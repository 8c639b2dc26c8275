// Package script reads the commands out of a shell script or a Makefile's rule, and runs none of them.
//
// It follows what decides how a program is called: variables, export, cd, plain comparisons, and wrappers such as env
// or timeout. A word that only a run would show is left out, and its [Call] is marked. A script that cannot be parsed
// has no calls.
package script

import (
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/errand-bot/errand/jobs/ci/expression"
)

// These bound the work for one script. The parser recurses, so its depth is bounded by the script's length.
const (
	maxScript    = 32 << 10
	maxCalls     = 200
	maxVariables = 200
	maxWord      = 4 << 10
)

// Start is where a script starts. Root is the repository's folder, and both paths are absolute.
type Start struct {
	Root, Dir string
	Env       map[string]string
}

// Call is a program with its arguments, of which there is at least one.
type Call struct {
	Args []string
	// Dir is absolute, and has an [expression.Gap] if it is unknown. Env has the known variables.
	Dir string
	Env map[string]string
	// Redirect is such as "< schema.sql", if the call reads or writes a known file below its folder.
	Redirect string
	// Partial is set if an unknown word was left out, and Globs if the shell would expand one to names of files.
	Partial, Globs bool
	// Maybe is set for a call in a loop, or under a condition that is unknown.
	Maybe bool
}

// Calls lists a script's commands in order. Of a pipeline it has the first, and of "a || b" only a.
func Calls(text string, start Start) []Call { return read(text, start, "").calls }

// Appended returns the NAME=value lines that a script is sure to add to the file that a variable names.
func Appended(text, variable string, start Start) map[string]string {
	return read(text, start, variable).appended
}

// findings are shared by a shell and its subshells.
type findings struct {
	calls    []Call
	file     string
	appended map[string]string
	// statements counts those that have been read.
	statements int
}

// shell is the state of one that has read up to some point.
type shell struct {
	*findings
	root, dir        string
	exported, locals map[string]string
	maybe            bool
}

func read(text string, start Start, file string) *findings {
	s := shell{
		findings: &findings{file: file, appended: map[string]string{}},
		root:     start.Root, dir: start.Dir, exported: map[string]string{}, locals: map[string]string{},
	}
	maps.Copy(s.exported, start.Env)
	s.script(text)
	return s.findings
}

func (s *shell) script(text string) { s.all(parse(text)) }

func parse(text string) []*syntax.Stmt {
	if len(text) > maxScript {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return nil
	}
	return file.Stmts
}

func (s *shell) all(statements []*syntax.Stmt) {
	for _, statement := range statements {
		s.statement(statement)
	}
}

// apart returns a shell whose changes do not last.
func (s *shell) apart(maybe bool) *shell {
	inner := *s
	inner.exported = maps.Clone(s.exported)
	inner.locals = maps.Clone(s.locals)
	inner.maybe = s.maybe || maybe
	return &inner
}

func (s *shell) statement(statement *syntax.Stmt) {
	s.statements++
	if statement.Background || len(s.calls) >= maxCalls || s.statements > 10*maxCalls {
		return
	}
	switch command := statement.Cmd.(type) {
	case *syntax.CallExpr:
		s.call(command, statement.Redirs)
	case *syntax.DeclClause:
		for _, assign := range command.Args {
			s.assign(assign, command.Variant.Value == "export")
		}
	case *syntax.BinaryCmd:
		s.pair(command)
	case *syntax.IfClause:
		s.branches(command)
	case *syntax.Block:
		s.all(command.Stmts)
	case *syntax.Subshell:
		s.apart(false).all(command.Stmts)
	case *syntax.ForClause:
		s.apart(true).all(command.Do)
	case *syntax.CaseClause:
		for _, item := range command.Items[:min(len(command.Items), maxCalls)] {
			s.apart(true).all(item.Stmts)
		}
	case *syntax.TimeClause:
		if command.Stmt != nil {
			s.statement(command.Stmt)
		}
	}
}

func (s *shell) pair(command *syntax.BinaryCmd) {
	truth, isTest := s.test(command.X)
	switch {
	case !isTest:
		s.statement(command.X)
		if command.Op == syntax.AndStmt {
			s.statement(command.Y)
		}
	case truth == expression.Maybe:
		s.apart(true).statement(command.Y)
	case truth == expression.Is(command.Op == syntax.AndStmt):
		s.statement(command.Y)
	}
}

func (s *shell) branches(clause *syntax.IfClause) {
	for ; clause != nil && s.statements <= 10*maxCalls; clause = clause.Else {
		truth := expression.Yes // the last "else" has no condition
		if len(clause.Cond) > 0 {
			truth, _ = s.test(clause.Cond[len(clause.Cond)-1])
		}
		if truth == expression.Yes {
			s.all(clause.Then)
			return
		}
		if truth == expression.Maybe {
			s = s.apart(true)
			s.apart(true).all(clause.Then)
		}
	}
}

// assign gives a gap to a variable whose value is unknown.
func (s *shell) assign(assign *syntax.Assign, export bool) {
	if assign.Name == nil || len(s.exported)+len(s.locals) > maxVariables {
		return
	}
	name := assign.Name.Value
	value := s.variable(name)
	if !assign.Naked {
		value = s.text(assign.Value)
	}
	if assign.Append || assign.Array != nil {
		value = expression.Gap
	}
	if _, was := s.exported[name]; export || was {
		s.exported[name] = value
	} else {
		s.locals[name] = value
	}
}

var setting = regexp.MustCompile(`(?s)^([A-Za-z_]\w*)=(.*)$`)

func (s *shell) call(command *syntax.CallExpr, redirects []*syntax.Redirect) {
	if len(command.Args) == 0 {
		for _, assign := range command.Assigns {
			s.assign(assign, false)
		}
		return
	}
	own := s.apart(false)
	for _, assign := range command.Assigns {
		own.assign(assign, true)
	}
	c := Call{Dir: s.dir, Env: own.exported, Maybe: s.maybe, Redirect: s.redirect(redirects)}
	for _, word := range command.Args {
		c.Args = append(c.Args, s.fields(word)...)
		c.Globs = c.Globs || hasGlob(word)
	}
	c.unwrap()
	switch program, rest := c.program(); {
	case program == "cd" || program == "pushd":
		s.changeFolder(rest)
	case program == "popd":
		s.dir = s.locals["OLDPWD"]
	case program == "echo" && c.Redirect == "":
		s.echo(rest, redirects)
	case (program == "sh" || program == "bash") && len(rest) > 1 && strings.HasPrefix(rest[0], "-") && strings.HasSuffix(rest[0], "c"):
		own.script(rest[1])
	case program != "":
		whole := len(c.Args)
		c.Args = slices.DeleteFunc(c.Args, isUnknown)
		c.Partial = len(c.Args) < whole
		maps.DeleteFunc(c.Env, func(_, value string) bool { return isUnknown(value) })
		s.calls = append(s.calls, c)
	}
}

func isUnknown(text string) bool { return strings.Contains(text, expression.Gap) }

// program is "" if there is none, or it is unknown.
func (c *Call) program() (name string, rest []string) {
	if len(c.Args) == 0 || isUnknown(c.Args[0]) {
		return "", nil
	}
	return c.Args[0], c.Args[1:]
}

// wrappers run the command that follows their options, which each pattern matches.
var wrappers = map[string]*regexp.Regexp{
	"env": regexp.MustCompile(`^-`), "exec": regexp.MustCompile(`^--$`), "nice": regexp.MustCompile(`^(?:-n?)?\d*$`),
	"timeout": regexp.MustCompile(`^(?:-|[\d.]+[smh]?$)`), "xvfb-run": regexp.MustCompile(`^-`),
}

func (c *Call) unwrap() {
	for len(c.Args) > 0 && wrappers[c.Args[0]] != nil {
		option := wrappers[c.Args[0]]
		for c.Args = c.Args[1:]; len(c.Args) > 0; c.Args = c.Args[1:] {
			if m := setting.FindStringSubmatch(c.Args[0]); m != nil {
				c.Env[m[1]] = m[2]
			} else if !option.MatchString(c.Args[0]) {
				break
			}
		}
	}
}

func (s *shell) changeFolder(args []string) {
	old := s.dir
	switch {
	case len(args) != 1:
		s.dir = expression.Gap
	case isUnknown(args[0]):
		// A script finds its own folder with $0 only to go from there to the repository's root.
		if !strings.HasSuffix(strings.TrimSuffix(args[0], "/"), "/..") {
			s.dir = expression.Gap
		}
	case args[0] == "-":
		s.dir = s.locals["OLDPWD"]
	case path.IsAbs(args[0]):
		s.dir = path.Clean(args[0])
	default:
		s.dir = path.Join(s.dir, args[0])
	}
	if len(s.dir) > maxWord {
		s.dir = expression.Gap
	}
	s.locals["OLDPWD"] = old
}

func (s *shell) redirect(redirects []*syntax.Redirect) string {
	for _, r := range redirects {
		operator, file := r.Op.String(), s.text(r.Word)
		if r.N == nil && slices.Contains([]string{"<", ">", ">>"}, operator) && filepath.IsLocal(file) && !isUnknown(file) {
			return operator + " " + Line([]string{file})
		}
	}
	return ""
}

func (s *shell) echo(words []string, redirects []*syntax.Redirect) {
	m := setting.FindStringSubmatch(strings.Join(words, " "))
	if m == nil || s.maybe || s.file == "" {
		return
	}
	for _, redirect := range redirects {
		syntax.Walk(redirect, func(node syntax.Node) bool {
			if p, ok := node.(*syntax.ParamExp); ok && p.Param != nil && p.Param.Value == s.file {
				s.appended[m[1]] = m[2]
			}
			return true
		})
	}
}
