// Package skills offers the agent the built-in procedures and those of its repositories. They are read at the pinned
// commit, so no change of the agent's can alter them.
package skills

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/skill"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/job"
)

// Find returns the built-in skills and those at each repository's pinned commit, and what is wrong with the others.
// Those of the first repository replace its organisation's, and those replace built-in ones; the rest are named as their commands are.
func Find(ctx context.Context, r *stage.Run, b *workspace.Agent, repos []*clone.Repo) (all []skill.Skill, problems []string, err error) {
	if all, err = skill.Builtin(); err != nil {
		return nil, nil, err
	}
	add := func(one skill.Skill, where string) {
		one.Instructions += "\n\nThis skill's folder is " + where + ". For a file in it that is named above, use read_skill."
		all = append(slices.DeleteFunc(all, func(other skill.Skill) bool { return other.Name == one.Name }), one)
	}
	if shared := r.Job.Work[0].Organisation; shared != nil {
		tree, err := r.OrganisationFiles(ctx, *shared)
		if err != nil {
			return nil, nil, err
		}
		found, broken := skill.Load(tree)
		for _, one := range found {
			add(one, "not in your workspace")
		}
		for _, problem := range broken {
			problems = append(problems, shared.Repo.String()+":"+problem)
		}
	}
	for i, work := range r.Job.Work {
		tree, err := repos[i].Git.FS(work.PolicyCommit)
		if err != nil {
			return nil, nil, err
		}
		var prefix string
		if i > 0 {
			prefix = repos[i].String() + ":"
		}
		found, broken := skill.Load(tree)
		for _, one := range found {
			one.Name = prefix + one.Name
			add(one, b.Checkouts()[i].Dir()+"/"+one.Folder)
		}
		for _, problem := range broken {
			problems = append(problems, prefix+problem)
		}
	}
	return all, problems, nil
}

type readArgs struct {
	Name string `json:"name" jsonschema:"The skill's name."`
	File string `json:"file,omitempty" jsonschema:"A file that the skill refers to, relative to its folder."`
}

// Offer returns read_skill, which every job has.
func Offer(ctx context.Context, r *stage.Run, b *workspace.Agent, repos []*clone.Repo) ([]agent.Tool, error) {
	skills, _, err := Find(ctx, r, b, repos)
	works := slices.Clone(r.Job.Work)
	read := func(ctx context.Context, args readArgs) (agent.Reply, error) {
		i := slices.IndexFunc(skills, func(one skill.Skill) bool { return one.Name == strings.TrimSpace(args.Name) })
		if i < 0 {
			return readInstructions(ctx, r, repos, works, strings.TrimSpace(args.Name))
		} else if args.File == "" || args.File == "SKILL.md" {
			return agent.Reply{Text: skills[i].Instructions}, nil
		}
		text, err := skills[i].File(args.File)
		if errors.Is(err, fs.ErrNotExist) {
			return agent.Reply{}, &agent.RefusedError{Reason: "the skill's folder has no such file"}
		} else if err != nil {
			return agent.Reply{}, &agent.RefusedError{Reason: err.Error()}
		}
		return agent.Reply{Text: text}, nil
	}
	const description = "Read one of the procedures listed under Skills, or a file that comes with it, as the default branch has it."
	return []agent.Tool{agent.NewTool("read_skill", description, read).Reading()}, err
}

// readInstructions gives an instruction file for which the prompt had no room. It is named as a skill is.
func readInstructions(ctx context.Context, r *stage.Run, repos []*clone.Repo, works []job.Work, name string) (agent.Reply, error) {
	i := max(slices.IndexFunc(repos, func(repo *clone.Repo) bool { return strings.HasPrefix(name, repo.String()+":") }), 0)
	written, err := r.Instructions(ctx, works[i])
	if err != nil {
		return agent.Reply{}, err
	}
	if text, ok := written.Text(strings.TrimPrefix(name, repos[i].String()+":")); ok {
		return agent.Reply{Text: text}, nil
	}
	return agent.Reply{}, &agent.RefusedError{Reason: "there is no skill of that name; use one that is listed under Skills"}
}
