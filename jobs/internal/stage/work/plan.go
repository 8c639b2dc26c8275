package work

import (
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/tool/checklist"
	"github.com/errand-bot/errand/jobs/job"
)

// maxPlanBytes leaves room in a comment for the links and the escapes that a plan gains.
const maxPlanBytes = 20_000

// propose puts the plan with which the agent finished to people. One that they could not read whole goes back.
func propose(r *stage.Run, claims job.Claims) (job.Result, error) {
	if len(claims.Summary) > maxPlanBytes {
		if !r.MayRepair() {
			return job.Result{}, &job.Stop{Reason: job.ModelFailed, Detail: "Its plan is too long for a comment."}
		}
		return job.Repair(job.Input{Kind: job.InputLongPlan}, nil), nil
	}
	plan, steps := readPlan(claims.Summary)
	if len(steps) == 0 && len(r.Job.Checklist) > 0 {
		// The agent gave its steps to the tool alone.
		claims.Summary += "\n"
		for _, task := range r.Job.Checklist {
			claims.Summary += "\n" + box + task.Text
		}
		plan, steps = readPlan(claims.Summary)
	}
	plan.Title = claims.Title
	plan.Links = claims.Links
	plan.Withheld = r.Confidential()
	return job.Propose(plan, checklist.Of(r, steps)), nil
}

const box = "- [ ] "

var (
	fence       = regexp.MustCompile("^(?:```|~~~)")
	heading     = regexp.MustCompile(`^#{1,6} `)
	partHeading = regexp.MustCompile(`(?i)^(?:#{1,6} +|\*\*)(?:part|pull request|pr) +\d+ *[:.–—-] *(.*[^*\s])[*\s]*$`)
	// stepForms are the ways of writing a step, the surest first. A plan's steps are the items of the first form that it has.
	stepForms = []*regexp.Regexp{
		regexp.MustCompile(`^(?:[-*+]|\d+[.)]) +\[[ xX]\] +(\S.*)$`),
		regexp.MustCompile(`^\d+[.)] +(\S.*)$`),
		regexp.MustCompile(`^[-*+] +(\S.*)$`),
	}
)

// planLine is a line of a plan. Prose is its text, unless it is in a block of code.
type planLine struct{ text, prose string }

// readPlan finds the steps and the parts in the agent's Markdown, and writes each step as a box. It drops no line.
func readPlan(summary string) (plan job.Proposal, steps []string) {
	lines := planLines(summary)
	form := slices.IndexFunc(stepForms, func(form *regexp.Regexp) bool {
		return slices.ContainsFunc(lines, func(line planLine) bool { return form.MatchString(line.prose) })
	})
	var texts []string
	var stepsAt, partsAt []int
	for i, line := range lines {
		if step := stepForms[max(form, 0)].FindStringSubmatch(line.prose); step != nil {
			line.text = box + step[1]
			steps = append(steps, step[1])
			stepsAt = append(stepsAt, i)
		} else if partHeading.MatchString(line.prose) {
			partsAt = append(partsAt, i)
		}
		texts = append(texts, line.text)
	}
	plan.Text = strings.Join(texts, "\n")
	plan.Divided = len(partsAt) > 1
	if plan.Divided {
		for _, at := range partsAt {
			body := below(lines, texts, at, func(line planLine) bool {
				return partHeading.MatchString(line.prose) || outranks(line.prose, lines[at].prose)
			})
			plan.Parts = append(plan.Parts, job.Part{Title: partHeading.FindStringSubmatch(lines[at].prose)[1], Text: body})
		}
		return plan, steps
	}
	for i, at := range stepsAt {
		details := below(lines, texts, at, func(line planLine) bool { return line.text != "" && line.text[0] != ' ' })
		plan.Parts = append(plan.Parts, job.Part{Title: steps[i], Text: strings.TrimRight(texts[at]+"\n"+details, "\n")})
	}
	return plan, steps
}

func planLines(summary string) (lines []planLine) {
	inCode := false
	for text := range strings.SplitSeq(strings.ReplaceAll(strings.TrimSpace(summary), "\r\n", "\n"), "\n") {
		line := planLine{text: text}
		if fence.MatchString(text) {
			inCode = !inCode
		} else if !inCode {
			line.prose = text
		}
		lines = append(lines, line)
	}
	return lines
}

// below returns the texts that follow a line, up to the one that ends them.
func below(lines []planLine, texts []string, at int, ends func(planLine) bool) string {
	end := at + 1
	for end < len(lines) && !ends(lines[end]) {
		end++
	}
	return strings.Trim(strings.Join(texts[at+1:end], "\n"), "\n")
}

// outranks reports whether a line is a heading at the level of another, or above it.
func outranks(line, other string) bool {
	level := len(heading.FindString(line))
	return level > 0 && level <= len(heading.FindString(other))
}
