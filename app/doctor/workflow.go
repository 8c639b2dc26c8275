package doctor

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/errand-bot/errand/jobs/textfile"
)

const (
	maxWorkflowBytes = 512 << 10
	// maxWorkflowValues stops aliases from multiplying a small file into a huge one.
	maxWorkflowValues = 100_000

	guard = `if: ${{ !startsWith(github.head_ref || github.ref_name, 'errand/') }}`
)

// A workflow's parts each have several shapes, so they stay untyped.
type workflow struct {
	On          any                       `yaml:"on"`
	Env         any                       `yaml:"env"`
	Permissions any                       `yaml:"permissions"`
	Jobs        map[string]map[string]any `yaml:"jobs"`
}

var (
	expression = regexp.MustCompile(`(?s)\$\{\{.*?\}\}`)
	secretUse  = regexp.MustCompile(`(?i)(?:^|[^\w.'-])secrets\b(?:\.(\w+)|\[\s*'(\w+)'\s*\])?`)
	headUse    = regexp.MustCompile(`ref: .*(head|refs/pull/)|gh pr checkout|git (fetch|checkout) .*(head|pull/)`)
	keepsOut   = regexp.MustCompile(`!\s*startsWith\([^)]*errand/'\s*\)`)
	namesPlace = regexp.MustCompile(`github\.(ref|head_ref|event_name|actor)`)
)

// checkWorkflow reports each job that would run the agent's code with a secret. GitHub holds secrets back from a
// fork's pull request, but Errand's branches are in the repository itself.
func checkWorkflow(subject, name string, content []byte, report Report) {
	var w workflow
	if len(content) > maxWorkflowBytes || yaml.Unmarshal([]byte(textfile.Decode(content)), &w) != nil {
		report.skip(subject, name+" cannot be read as a workflow", "see whether it uses secrets on push or pull_request")
		return
	}
	for _, id := range slices.Sorted(maps.Keys(w.Jobs)) {
		job := w.Jobs[id]
		permissions, own := job["permissions"]
		if !own {
			permissions = w.Permissions
		}
		text := flatten(w.Env, permissions, job)
		event, secrets := w.trigger(headUse.MatchString(text)), secretsIn(text)
		if event == "" || len(secrets) == 0 || w.keepsErrandOut(id, len(w.Jobs)) {
			continue
		}
		detail := fmt.Sprintf("%s: on %s, the job %s runs the agent's code with %s", name, event, id, strings.Join(secrets, ", "))
		switch condition, _ := job["if"].(string); {
		case job["environment"] != nil:
			report.skip(subject, detail+", unless its environment forbids that",
				"see that the environment needs a reviewer, or is limited to other branches")
		case namesPlace.MatchString(condition):
			report.skip(subject, detail+", unless its condition forbids that", "see that this is false for errand/ branches: "+condition)
		default:
			report.fail(subject, detail, "move the secret to an environment that needs a reviewer, or give the job `"+guard+"`")
		}
	}
}

// trigger returns an event by which the code of Errand's branches is run, or "".
func (w workflow) trigger(checksOutHead bool) string {
	events := []string{"pull_request", "push", "create", "pull_request_review", "pull_request_review_comment"}
	if checksOutHead { // these run the default branch's code, unless they fetch other code
		events = append(events, "pull_request_target", "workflow_run")
	}
	filters, _ := w.On.(map[string]any)
	for _, event := range events {
		filter, listed := filters[event]
		if (listed || slices.Contains(texts(w.On), event)) && (event != "push" || coversErrand(filter)) {
			return event
		}
	}
	return ""
}

// keepsErrandOut follows needs, since a job is skipped when one that it needs is.
func (w workflow) keepsErrandOut(id string, depth int) bool {
	condition, _ := w.Jobs[id]["if"].(string)
	if keepsOut.MatchString(condition) {
		return true
	}
	return condition == "" && depth > 0 && slices.ContainsFunc(texts(w.Jobs[id]["needs"]), func(needed string) bool {
		return w.keepsErrandOut(needed, min(depth, 4)-1)
	})
}

func coversErrand(pushFilter any) bool {
	filter, _ := pushFilter.(map[string]any)
	switch {
	case filter["branches"] != nil:
		return matchesSample(texts(filter["branches"]))
	case filter["branches-ignore"] != nil:
		return !matchesSample(texts(filter["branches-ignore"]))
	}
	return filter["tags"] == nil && filter["tags-ignore"] == nil
}

// GitHub's filters keep ?, + and [] as regular expressions have them.
var filterSyntax = strings.NewReplacer("**", ".*", "*", "[^/]*", ".", `\.`, "(", `\(`, ")", `\)`, "|", `\|`)

// matchesSample lets the last pattern that matches decide.
func matchesSample(patterns []string) (matches bool) {
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if hit, _ := regexp.MatchString("^"+filterSyntax.Replace(pattern)+"$", sampleBranch); hit {
			matches = !negated
		}
	}
	return matches
}

func secretsIn(text string) []string {
	found := map[string]bool{}
	for _, code := range expression.FindAllString(text, -1) {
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
	if strings.Contains(text, "\nid-token: write\n") || strings.Contains(text, "write-all\n") {
		found["an OpenID Connect token"] = true
	}
	return slices.Sorted(maps.Keys(found))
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

// flatten gives each text on a line of its own, after its key, without comments and with aliases resolved.
func flatten(values ...any) string {
	var out strings.Builder
	left := maxWorkflowValues
	var add func(key string, value any)
	add = func(key string, value any) {
		if left--; left < 0 || out.Len() > 16*maxWorkflowBytes {
			return
		}
		switch value := value.(type) {
		case string:
			fmt.Fprintf(&out, "\n%s: %s\n", key, value)
		case []any:
			for _, item := range value {
				add(key, item)
			}
		case map[string]any:
			for name, item := range value {
				add(name, item)
			}
		}
	}
	add("", values)
	return out.String()
}
