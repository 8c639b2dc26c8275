package actions

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"strings"

	"github.com/errand-bot/errand/jobs/ci/expression"
	"github.com/errand-bot/errand/jobs/ci/script"
	"github.com/errand-bot/errand/jobs/yamlfile"
)

// scope is what the steps of a job, or of a composite action in it, are read in.
type scope struct {
	*reader
	file    string
	context expression.Context
	// env is the job's, which a step may add to for those after it. A value that is unknown has a gap.
	env map[string]string
	// outer has the variables of the step that uses the action.
	outer map[string]string
	// shell and dir are the defaults.
	shell, dir string
	// checkout is where the job has put the repository.
	checkout *string
}

// seeing returns the context of a step that has some variables.
func (s *scope) seeing(env map[string]string) expression.Context {
	values := make(map[string]any, len(env))
	for name, text := range env {
		values[strings.ToLower(name)] = text
		if strings.Contains(text, expression.Gap) {
			values[strings.ToLower(name)] = expression.Unknown{}
		}
	}
	s.spend(10 * (len(env) + len(s.context)))
	return with(s.context, "env", values)
}

func (s *scope) text(text string, env map[string]string) string {
	if strings.Contains(text, "${{") && s.spend(len(text)) {
		text = s.seeing(env).Text(text)
	}
	if !s.spend(len(text)) {
		return expression.Gap
	}
	return text
}

func (s *scope) setAll(env map[string]string, block *yamlfile.Value) {
	for _, e := range entriesOf(block) {
		env[e.Key] = s.text(textOf(e.Value), env)
	}
}

var bourneShell = regexp.MustCompile(`^(?:$|(?:\S*/)?(?:ba|da)?sh\b)`)

func (s *scope) steps(list *yamlfile.Value, depth int) (steps []Step) {
	for _, item := range itemsOf(list) {
		if !s.spend(50 + 10*(len(s.env)+len(s.outer))) {
			break
		}
		env := maps.Clone(s.env)
		maps.Copy(env, s.outer)
		s.setAll(env, get(item, "env"))
		context := s.seeing(env)
		if s.condition(item, context) == expression.No {
			continue
		}
		uses, ref, _ := strings.Cut(textOf(item, "uses"), "@")
		inputs := s.values(get(item, "with"), context)
		if strings.HasPrefix(uses, "./") {
			steps = append(steps, s.composite(uses, inputs, env, depth)...)
			continue
		}
		step := Step{File: s.file, Line: lineOf(item), Uses: strings.ToLower(uses), Ref: ref, With: knownTexts(inputs), Dir: s.root}
		if step.Uses == "actions/checkout" && inputs["repository"] == nil {
			*s.checkout = path.Join(s.root, step.With["path"])
		}
		if uses == "" {
			if !bourneShell.MatchString(s.text(cmp.Or(textOf(item, "shell"), s.shell), env)) {
				continue
			}
			step.Run = s.text(textOf(item, "run"), env)
			step.Dir = s.inside(s.text(cmp.Or(textOf(item, "working-directory"), s.dir), env))
		}
		maps.DeleteFunc(env, func(_, value string) bool { return strings.Contains(value, expression.Gap) })
		step.Env = env
		if strings.Contains(step.Run, "GITHUB_ENV") {
			maps.Copy(s.env, script.Appended(step.Run, "GITHUB_ENV", script.Start{Root: s.root, Dir: step.Dir, Env: env}))
		}
		steps = append(steps, step)
	}
	return steps
}

func lineOf(item *yamlfile.Value) int {
	if len(item.Entries) > 0 {
		return item.Entries[0].Line
	}
	return item.Line
}

func knownTexts(values map[string]any) map[string]string {
	texts := map[string]string{}
	for key, value := range values {
		if text := expression.Spell(value); !strings.Contains(text, expression.Gap) {
			texts[key] = strings.TrimSpace(text)
		}
	}
	return texts
}

// composite writes out the steps of an action that is in the repository.
func (s *scope) composite(uses string, given map[string]any, env map[string]string, depth int) []Step {
	folder := s.inside(uses)
	for _, name := range []string{"action.yml", "action.yaml"} {
		file := strings.TrimPrefix(path.Join(folder, name), s.root+"/")
		action := s.reader.file(file)
		if depth >= maxNesting || textOf(action, "runs", "using") != "composite" {
			continue
		}
		inner := scope{reader: s.reader, file: file, env: s.env, outer: env, checkout: s.checkout}
		inner.context = with(s.context, "inputs", s.inputs(get(action, "inputs"), given, s.context))
		inner.context["github.action_path"] = folder
		return inner.steps(get(action, "runs", "steps"), depth+1)
	}
	return nil
}
