package actions

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/ci"
	"github.com/errand-bot/errand/jobs/ci/expression"
	"github.com/errand-bot/errand/jobs/yamlfile"
)

// eventOf picks the event by which a workflow is read. It is "" for one that only a release, a tag or a caller starts.
func eventOf(on *yamlfile.Value) (event string, onChanges bool) {
	has := func(event string) bool {
		return get(on, event) != nil || slices.ContainsFunc(itemsOf(on), func(v *yamlfile.Value) bool { return v.Text == event })
	}
	onlyTags := get(on, "push", "tags") != nil && get(on, "push", "branches") == nil && get(on, "push", "branches-ignore") == nil
	for _, event := range []string{"pull_request", "push", "merge_group", "pull_request_target"} {
		if has(event) && (event != "push" || !onlyTags) {
			return event, true
		}
	}
	if has("workflow_dispatch") && !has("release") && !onlyTags {
		return "workflow_dispatch", false
	}
	return "", false
}

func (r *reader) contextOf(event string) expression.Context {
	context := expression.Context{
		"github.event_name": event, "github.workspace": r.root, "github.event.pull_request.draft": false,
		"runner.os": "Linux", "runner.arch": "X64", "runner.temp": "/tmp", "runner.debug": nil,
		"always()": true, "success()": true, "failure()": false, "cancelled()": false,
		"inputs": map[string]any{}, "github.event.inputs": map[string]any{}, "matrix": map[string]any{}, "env": map[string]any{},
	}
	if event == "pull_request" {
		context["github.ref"] = "refs/pull/1/merge"
	}
	return context
}

// with returns a copy of a context that has one more value.
func with(context expression.Context, key string, value any) expression.Context {
	wider := maps.Clone(context)
	wider[key] = value
	return wider
}

// workflow reads the jobs of a file, which another may have called with inputs.
func (r *reader) workflow(file string, context expression.Context, given map[string]any, depth int) (jobs []Job) {
	w := r.file(file)
	if depth > 0 {
		context = with(context, "inputs", r.inputs(get(w, "on", "workflow_call", "inputs"), given, context))
	}
	context = with(context, "env", map[string]any{})
	for _, e := range entriesOf(get(w, "jobs")) {
		runs := r.condition(e.Value, context)
		// A job that names an environment is there to deploy.
		if runs == expression.No || get(e.Value, "environment") != nil {
			continue
		}
		for i, leg := range r.legs(get(e.Value, "strategy", "matrix"), context) {
			for _, job := range r.job(file, e, with(context, "matrix", leg.values), depth) {
				job.File = file
				job.ID = e.Key
				job.Title = strings.TrimSpace(expression.Embedded.ReplaceAllString(textOf(e.Value, "name"), "") + " " + job.Title)
				job.Leg += i
				job.Unusual = job.Unusual || leg.unusual > 0
				job.Doubtful = job.Doubtful || runs == expression.Maybe
				jobs = append(jobs, job)
			}
		}
	}
	return jobs
}

var (
	notLinux = regexp.MustCompile(`(?i)windows|mac[-_ ]?os|\bosx\b|darwin|\bwin(?:32|64)?\b`)
	linux    = regexp.MustCompile(`(?i)ubuntu|linux`)
)

// job reads one leg. That gives several jobs if it calls a workflow, and none if it does not run on Linux.
func (r *reader) job(file string, e yamlfile.Entry, context expression.Context, depth int) []Job {
	if called, local := strings.CutPrefix(textOf(e.Value, "uses"), "./"); local {
		if depth >= maxNesting || !ci.IsWorkflow(called) || !r.spend(1000) {
			return nil
		}
		jobs := r.workflow(called, context, r.values(get(e.Value, "with"), context), depth+1)
		for i := range jobs {
			jobs[i].Title = jobs[i].ID + " " + jobs[i].Title
		}
		return jobs
	}
	machine := strings.Join(wordsOf(r.value(get(e.Value, "runs-on"), context)), " ")
	if notLinux.MatchString(machine) || get(e.Value, "steps") == nil {
		return nil
	}
	w := r.file(file)
	s := scope{reader: r, file: file, context: context, env: map[string]string{}, checkout: new(r.root)}
	s.setAll(s.env, get(w, "env"))
	s.setAll(s.env, get(e.Value, "env"))
	s.shell = cmp.Or(textOf(e.Value, "defaults", "run", "shell"), textOf(w, "defaults", "run", "shell"))
	s.dir = cmp.Or(textOf(e.Value, "defaults", "run", "working-directory"), textOf(w, "defaults", "run", "working-directory"))
	mayFail := context.Condition(textOf(e.Value, "continue-on-error")) == expression.Yes
	job := Job{Doubtful: !linux.MatchString(machine) || mayFail, Services: s.services(get(e.Value, "services"))}
	job.Steps = s.steps(get(e.Value, "steps"), 0)
	if get(e.Value, "container") != nil {
		job.reachOnLoopback()
	}
	return []Job{job}
}

func (r *reader) condition(block *yamlfile.Value, context expression.Context) expression.Truth {
	condition := strings.TrimSpace(textOf(block, "if"))
	if !r.spend(len(condition) + 10) {
		return expression.No
	} else if condition == "" {
		return expression.Yes
	}
	return context.Condition(condition)
}

// inputs lays the given values over the defaults of those that are declared.
func (r *reader) inputs(declared *yamlfile.Value, given map[string]any, context expression.Context) map[string]any {
	inputs := map[string]any{}
	for _, e := range entriesOf(declared) {
		inputs[strings.ToLower(e.Key)] = r.value(get(e.Value, "default"), context)
	}
	maps.Copy(inputs, given)
	return inputs
}

// value turns YAML into a value for expressions, and works out those that are in it.
func (r *reader) value(v *yamlfile.Value, context expression.Context) any {
	switch {
	case v == nil || v.Kind == yamlfile.Empty:
		return nil
	case !r.spend(len(v.Text) + 10):
		return expression.Unknown{}
	case v.Kind == yamlfile.Map:
		return r.values(v, context)
	case v.Kind == yamlfile.List:
		items := make([]any, len(v.Items))
		for i, item := range v.Items {
			items[i] = r.value(item, context)
		}
		return items
	}
	value := context.Value(v.Text)
	r.spend(len(expression.Spell(value)))
	return value
}

func (r *reader) values(v *yamlfile.Value, context expression.Context) map[string]any {
	values := map[string]any{}
	for _, e := range entriesOf(v) {
		values[strings.ToLower(e.Key)] = r.value(e.Value, context)
	}
	return values
}

// wordsOf lists the texts in a value, at any depth.
func wordsOf(value any) (words []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			words = append(words, wordsOf(item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			words = append(words, wordsOf(value[key])...)
		}
	default:
		words = []string{expression.Spell(value)}
	}
	return words
}

var portMapping = regexp.MustCompile(`^(?:[\d.]+:)??(?:(\d+):)?(\d+)(?:/tcp)?$`)

// services also tells the later expressions of each one's ports.
func (s *scope) services(block *yamlfile.Value) (services []Service) {
	for _, e := range entriesOf(block) {
		service := Service{File: s.file, Line: e.Line, Name: e.Key, Env: map[string]string{}}
		service.Image = s.text(cmp.Or(textOf(e.Value, "image"), textOf(e.Value)), s.env)
		// A condition in the place of the image is how a leg does without a service.
		if service.Image == "" {
			continue
		}
		for _, variable := range entriesOf(get(e.Value, "env")) {
			if value := s.text(textOf(variable.Value), s.env); !strings.Contains(value, expression.Gap) {
				service.Env[variable.Key] = value
			}
		}
		ports := map[string]any{}
		for _, mapping := range itemsOf(get(e.Value, "ports")) {
			if m := portMapping.FindStringSubmatch(s.text(mapping.Text, s.env)); m != nil {
				ports[m[2]] = cmp.Or(m[1], m[2])
				port, _ := strconv.Atoi(cmp.Or(m[1], m[2]))
				service.Port = cmp.Or(service.Port, port)
			}
		}
		s.context = with(s.context, "job.services."+strings.ToLower(e.Key)+".ports", ports)
		s.spend(50 * len(s.context))
		services = append(services, service)
	}
	return services
}

// reachOnLoopback is for a job in a container, which calls its services by their names and on their own ports.
func (j *Job) reachOnLoopback() {
	const maxServices, host = 10, "127.0.0.1"
	for i := range j.Services[:min(len(j.Services), maxServices)] {
		j.Services[i].Port = 0
		name := j.Services[i].Name
		inURL := regexp.MustCompile(`(@|://)` + regexp.QuoteMeta(name) + `(:\d+|:?/|$)`)
		for _, step := range j.Steps {
			for key, value := range step.Env {
				step.Env[key] = inURL.ReplaceAllString(value, "${1}"+host+"${2}")
				if value == name && strings.Contains(key, "HOST") {
					step.Env[key] = host
				}
			}
		}
	}
}

// inside returns a path as it is in a checkout at the root, for a job that checks the repository out below that.
func (s *scope) inside(dir string) string {
	if !path.IsAbs(dir) {
		dir = path.Join(s.root, dir)
	}
	if rest, below := strings.CutPrefix(path.Clean(dir)+"/", *s.checkout+"/"); below {
		return path.Join(s.root, rest)
	}
	return path.Clean(dir)
}
