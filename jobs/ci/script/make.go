package script

import (
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/ci/expression"
)

// Makefile is what can be told of one without running make. Conditions are not followed, nor are included files.
type Makefile struct {
	variables map[string]string
	rules     map[string]*rule
	first     string
}

type rule struct{ needs, lines []string }

var (
	makeVariable = regexp.MustCompile(`^(?:export\s+|override\s+)?([\w.-]+)\s*(\?|::?|\+)?=\s*([^#]*)`)
	makeRule     = regexp.MustCompile(`^([\w./ -]+?)\s*::?([^=#;]*)(?:$|[#;])`)
	makeUse      = regexp.MustCompile(`\$(?:\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|\{[^{}]*\}|.)`)
)

// ReadMakefile takes the first value of each variable, which is the usual branch of a condition.
func ReadMakefile(text string) *Makefile {
	m := &Makefile{variables: map[string]string{"MAKE": "make", "CURDIR": "$$PWD"}, rules: map[string]*rule{}}
	current := &rule{}
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
		line = strings.TrimRight(line, "\r\n")
		if command, isRecipe := strings.CutPrefix(line, "\t"); isRecipe {
			current.lines = append(current.lines, strings.TrimLeft(command, "@-+ \t"))
		} else if set := makeVariable.FindStringSubmatch(line); set != nil {
			if _, seen := m.variables[set[1]]; !seen && set[2] != "+" {
				m.variables[set[1]] = strings.TrimSpace(set[3])
			}
		} else if head := makeRule.FindStringSubmatch(line); head != nil {
			current = &rule{needs: strings.Fields(head[2])}
			m.add(strings.Fields(head[1]), current)
		}
	}
	return m
}

func (m *Makefile) add(targets []string, r *rule) {
	for _, target := range targets {
		if m.first == "" && !strings.HasPrefix(target, ".") {
			m.first = target
		}
		if old := m.rules[target]; old == nil || len(old.lines) == 0 {
			m.rules[target] = r
		}
	}
}

// Script returns the commands that a call of make would run, those of prerequisites first. Args follow the word make.
func (m *Makefile) Script(args []string, env map[string]string) string {
	run := making{Makefile: m, env: env, given: map[string]string{}, done: map[string]bool{}, left: maxScript}
	var targets []string
	for _, arg := range args {
		if name, value, isSetting := strings.Cut(arg, "="); isSetting {
			run.given[name] = value
		} else if !strings.HasPrefix(arg, "-") && strings.Trim(arg, "0123456789") != "" {
			targets = append(targets, arg)
		}
	}
	if len(targets) == 0 {
		targets = []string{m.first}
	}
	for _, target := range targets {
		run.target(target)
	}
	return strings.Join(run.lines, "\n")
}

// making is one call of make.
type making struct {
	*Makefile
	env, given map[string]string
	done       map[string]bool
	lines      []string
	left       int
}

func (m *making) target(name string) {
	r := m.rules[name]
	if r == nil || m.done[name] || len(m.done) > maxCalls {
		return
	}
	m.done[name] = true
	for _, needed := range r.needs {
		m.target(needed)
	}
	for _, line := range r.lines {
		// Each line has a shell of its own. One that cannot be parsed must not hide the others.
		if line := "(" + m.expand(line, nil) + "\n)"; m.left > 0 && parse(line) != nil {
			m.left -= len(line)
			m.lines = append(m.lines, line)
		}
	}
}

func (m *making) expand(text string, open []string) string {
	const maxDepth = 8
	m.left -= len(text) + 1
	if m.left < 0 {
		return expression.Gap
	}
	return makeUse.ReplaceAllStringFunc(text, func(use string) string {
		if use == "$$" {
			return "$"
		}
		name := strings.Trim(use, "$(){}")
		for _, variables := range []map[string]string{m.given, m.variables, m.env} {
			if value, set := variables[name]; set && len(open) < maxDepth && !slices.Contains(open, name) {
				return m.expand(value, append(open, name))
			}
		}
		return expression.Gap
	})
}
