package ci

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/errand-bot/errand/jobs/ci/expression"
	"github.com/errand-bot/errand/jobs/textfile"
)

const (
	// maxWorkflowBytes is the most that a workflow which can be read holds.
	maxWorkflowBytes = 512 << 10
	// maxWorkflowValues stops aliases from multiplying a small file into a huge one.
	maxWorkflowValues = 100_000
)

// A workflow's parts each have several shapes, so they stay untyped.
type workflow struct {
	On          any                       `yaml:"on"`
	Env         any                       `yaml:"env"`
	Permissions any                       `yaml:"permissions"`
	Jobs        map[string]map[string]any `yaml:"jobs"`
}

// Workflows returns the exposures in the workflows of one commit, which are given by their paths from its root. A
// file that could not be had is nil.
func Workflows(files map[string][]byte, setting Setting) []Exposure {
	var exposures []Exposure
	parsed := map[string]workflow{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		var w workflow
		content := files[name]
		if content == nil || len(content) > maxWorkflowBytes || yaml.Unmarshal([]byte(textfile.Decode(content)), &w) != nil {
			exposures = append(exposures, Exposure{Source: name, Certainty: Unreadable})
		} else {
			parsed[name] = w
		}
	}
	for _, name := range slices.Sorted(maps.Keys(parsed)) {
		exposures = append(exposures, parsed[name].exposures(name, parsed, setting)...)
	}
	return exposures
}

func (w workflow) exposures(name string, all map[string]workflow, setting Setting) (exposures []Exposure) {
	flat := flattener{left: maxWorkflowValues}
	skipped := map[string]map[string]bool{}
	for _, id := range slices.Sorted(maps.Keys(w.Jobs)) {
		job := w.Jobs[id]
		permissions, own := job["permissions"]
		if !own {
			permissions = w.Permissions
		}
		parts, unseen := called(job, all, map[string]bool{})
		text := flat.flatten(w.Env, job, parts)
		sure := append(secretsIn(text), tokensOf(flat.flatten(permissions))...)
		if flat.exhausted() {
			return []Exposure{{Source: name, Certainty: Unreadable}}
		}
		var possible []string
		if hasOwnRunner(text) {
			possible = append(possible, "whatever its runner holds")
		}
		if permissions == nil && setting.TokenMayWrite {
			possible = append(possible, "a token that may be able to write")
		}
		if unseen {
			possible = append(possible, "whatever the workflow that it calls has")
		}
		events := slices.DeleteFunc(w.triggers(setting.Branch, unseen || fetchesCode.MatchString(text) || usesLocalAction(text)), func(event string) bool {
			if skipped[event] == nil {
				skipped[event] = map[string]bool{}
			}
			return w.skipped(id, contextOf(event, setting.Branch), skipped[event])
		})
		if len(events) == 0 || len(sure)+len(possible) == 0 {
			continue
		}
		exposure := Exposure{Source: name, Event: events[0], Job: id, Condition: w.condition(id), Secrets: append(sure, possible...)}
		switch {
		case len(sure) == 0:
			exposure.Certainty = Possible
		case job["environment"] != nil:
			exposure.Certainty = UnlessEnvironment
		case exposure.Condition != "" && contextOf(events[0], setting.Branch).Condition(exposure.Condition) != expression.Yes:
			exposure.Certainty = UnlessCondition
		}
		exposures = append(exposures, exposure)
	}
	return exposures
}

func (w workflow) condition(id string) string {
	if condition := w.Jobs[id]["if"]; condition != nil {
		return fmt.Sprint(condition)
	}
	return ""
}

// called returns the parts of the reusable workflows that a job calls, and whether any of those cannot be seen. Such
// a workflow needs no secret from its caller to have those of an environment.
func called(job map[string]any, all map[string]workflow, visited map[string]bool) (parts []any, unseen bool) {
	uses, _ := job["uses"].(string)
	if uses == "" || visited[uses] {
		return nil, false
	}
	visited[uses] = true
	callee, found := all[strings.TrimPrefix(uses, "./")]
	unseen = !found
	parts = []any{callee.Env}
	for _, inner := range callee.Jobs {
		more, innerUnseen := called(inner, all, visited)
		parts = append(parts, inner, more)
		unseen = unseen || innerUnseen
	}
	return parts, unseen
}

var (
	secretUse = regexp.MustCompile(`(?i)(?:^|[^\w.'-])secrets\b(?:\.(\w+)|\[\s*'(\w+)'\s*\])?`)
	ownRunner = regexp.MustCompile(`(?i)\nruns-on\.group: |: self-hosted\n`)
	runsOn    = regexp.MustCompile(`\nruns-on(?:\.labels)?: (.*)`)
	// hostedRunner matches the labels of GitHub's own machines, and an expression, which a matrix usually fills with those.
	hostedRunner = regexp.MustCompile(`(?i)^(?:(?:ubuntu|windows|macos)-|\$\{\{)`)
	// localAction matches a step whose action is the repository's own, and so may check out any commit.
	localAction = regexp.MustCompile(`\nuses: \./(.*)`)
	canWrite    = regexp.MustCompile(`: write(-all)?\n`)
)

// usesLocalAction leaves out the repository's reusable workflows, which have been read.
func usesLocalAction(text string) bool {
	return slices.ContainsFunc(localAction.FindAllStringSubmatch(text, -1), func(uses []string) bool { return !IsWorkflow(uses[1]) })
}

func hasOwnRunner(text string) bool {
	return ownRunner.MatchString(text) || slices.ContainsFunc(runsOn.FindAllStringSubmatch(text, -1), func(label []string) bool {
		return !hostedRunner.MatchString(label[1])
	})
}

func secretsIn(text string) []string {
	found := map[string]bool{}
	for _, code := range expression.Embedded.FindAllString(text, -1) {
		for _, use := range secretUse.FindAllStringSubmatch(code, -1) {
			if name := use[1] + use[2]; name == "" {
				found["every secret"] = true
			} else if !strings.EqualFold(name, "GITHUB_TOKEN") {
				found["the secret "+name] = true
			}
		}
	}
	if strings.Contains(text, "\nsecrets: inherit\n") {
		found["every secret"] = true
	}
	return slices.Sorted(maps.Keys(found))
}

// tokensOf names what a job's permissions give it that is as good as a secret.
func tokensOf(permissions string) (tokens []string) {
	const identity = "\nid-token: write\n"
	if strings.Contains(permissions, identity) || strings.Contains(permissions, "write-all") {
		tokens = append(tokens, "an OpenID Connect token")
	}
	if canWrite.MatchString(strings.ReplaceAll(permissions, identity, "")) {
		tokens = append(tokens, "a token that can write")
	}
	return tokens
}

// texts reads a value that may be one text or a list of them.
func texts(value any) []string {
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	var all []string
	for _, item := range items {
		if text, ok := item.(string); ok {
			all = append(all, text)
		}
	}
	return all
}

// flattener has one allowance for all the jobs of a workflow.
type flattener struct{ left int }

func (f *flattener) exhausted() bool { return f.left < 0 }

// flatten gives each text on a line of its own, after its key, without comments and with aliases resolved.
func (f *flattener) flatten(values ...any) string {
	const bytesPerValue = 100
	var out strings.Builder
	var add func(key string, value any)
	add = func(key string, value any) {
		f.left--
		if f.exhausted() {
			return
		}
		switch value := value.(type) {
		case string:
			f.left -= len(value) / bytesPerValue
			fmt.Fprintf(&out, "\n%s: %s\n", key, value)
		case []any:
			for _, item := range value {
				add(key, item)
			}
		case map[string]any:
			for name, item := range value {
				if key == "runs-on" {
					name = key + "." + name
				}
				add(name, item)
			}
		}
	}
	add("", values)
	return out.String()
}
