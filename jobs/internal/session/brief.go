package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/guide"
	"github.com/errand-bot/errand/jobs/internal/tool"
	"github.com/errand-bot/errand/jobs/internal/tool/skills"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

// brief is the author's.
func (s *Session) brief(ctx context.Context) (agent.Brief, error) {
	brief, lost, err := s.surroundings(ctx)
	if err != nil {
		return agent.Brief{}, err
	}
	reach, err := s.reach()
	if err != nil {
		return agent.Brief{}, err
	}
	brief.Kind = string(s.run.Job.Kind)
	brief.Reviews = s.run.Job.Kind.Spec().Outcome == job.Reviewed
	brief.Answers = s.run.Job.Kind.Answers()
	brief.GrantHosts = brief.Shell && !s.Repos[0].Policy.Agent.EgressFixed && reach.Mode != egress.Unrestricted &&
		!s.run.Settings.Ceiling(s.Repos[0].String()).Egress.IsClosed()
	brief.ReviewThreads = s.run.Job.Critique.AwaitsReplies() ||
		slices.ContainsFunc(s.run.Job.Inputs, func(in job.Input) bool { return len(in.Threads) > 0 && in.Place != nil })
	if err := errors.Join(s.briefSkills(ctx, &brief), s.briefNotes(ctx, &brief)); err != nil {
		return agent.Brief{}, err
	}
	if s.run.Job.Kind.Changes() {
		template, err := guide.Template(s.Repos[0], s.run.Job.Work[0].PolicyCommit)
		if err != nil {
			return agent.Brief{}, err
		}
		brief.PullRequestTemplate = template.Text
		lost = append(lost, template.Lost...)
	}
	return brief, s.tellOfLosses(ctx, lost)
}

// reach is what the agent's sandbox may reach, with the hosts that people have allowed.
func (s *Session) reach() (egress.Declaration, error) {
	rules := s.Repos[0].Policy.Agent
	if rules.EgressFixed {
		return rules.Egress, nil
	}
	return rules.Egress.With(s.run.Job.Hosts()...)
}

// surroundings is the part of a brief that any role gets: the workspace and the standing instructions. Lost is what of
// those could not be read.
func (s *Session) surroundings(ctx context.Context) (brief agent.Brief, lost job.Omissions, _ error) {
	reach, err := s.reach()
	if err != nil {
		return agent.Brief{}, nil, err
	}
	brief = agent.Brief{Shell: s.Workspace.HasShell(), Instructions: s.run.Profile().Instructions, CommandLimit: s.run.Limits.CommandTime}
	brief.WorkspaceNotes = s.workspaceNotes()
	if !reach.IsClosed() {
		brief.Egress = reach.String()
	}
	for i, work := range s.run.Job.Work {
		repo := s.Repos[i]
		linked, err := repo.Git.Linked(ctx, work.Start)
		if err != nil {
			return agent.Brief{}, nil, err
		}
		files, err := repo.Git.FS(work.Start)
		if err != nil {
			return agent.Brief{}, nil, err
		}
		written, err := s.run.Instructions(ctx, work)
		if err != nil {
			return agent.Brief{}, nil, err
		}
		instructions, unread := written.ForPrompt()
		lost.Add(unread...)
		brief.Repositories = append(brief.Repositories, agent.Repository{
			Name: repo.String(), Dir: s.Workspace.Checkouts()[i].Dir(), Branch: s.run.BranchOf(work),
			Base: cmp.Or(work.PullBase, s.run.Thread.Targets[work.Target].Base), BaseCommit: s.bases[i],
			Map: guide.Map(files), Instructions: instructions,
			LFS: linked.HasLFS, Submodules: linked.HasSubmodules, Gaps: linked.Gaps(),
		})
		for _, command := range repo.Policy.Commands {
			brief.Commands = append(brief.Commands, agent.Command{
				Name: tool.CommandName(s.Repos, i, command), Description: strings.Join(command.Run, " "), TakesPaths: command.TakesPaths(),
				Dir: strings.TrimPrefix(path.Clean("/"+command.Dir), "/"),
			})
		}
	}
	return brief, lost, nil
}

// briefSkills gives the agent the procedure for the job's kind, and only the descriptions of the other skills.
func (s *Session) briefSkills(ctx context.Context, brief *agent.Brief) error {
	all, problems, err := skills.Find(ctx, s.run, s.Workspace, s.Repos)
	if err != nil {
		return err
	}
	for _, one := range all {
		if one.Name == string(s.run.Job.Kind) {
			brief.Procedure = one.Instructions
		} else {
			brief.Skills = append(brief.Skills, agent.Skill{Name: one.Name, Description: one.Description})
		}
	}
	if slices.Equal(problems, s.run.Job.Observed.Context.BrokenSkills) {
		return nil
	}
	for _, problem := range problems {
		s.run.Logf("left out the skill %s", problem)
	}
	return s.run.Save(ctx, func(record *job.Record) { record.Job.Observed.Context.BrokenSkills = problems })
}

// briefNotes gives the agent the notes about the job's repositories.
func (s *Session) briefNotes(ctx context.Context, brief *agent.Brief) error {
	brief.KeepsNotes = s.run.Profile().Capabilities.KeepsNotes && s.Repos[0].Forge.HasPullRequests()
	if !brief.KeepsNotes {
		return nil
	}
	var offered []string
	for _, repo := range s.Repos {
		notes, err := s.run.Store.Notes(ctx, repo.ID)
		if err != nil {
			return err
		} else if len(notes) == 0 {
			continue
		}
		// It may have been made public while the job waited.
		now, _, err := repo.Forge.Describe(ctx)
		if err != nil {
			return err
		}
		for _, note := range notes {
			if !note.HiddenIn(now) {
				brief.Notes = append(brief.Notes, agent.Note{Repository: repo.String(), Text: note.Text, FromMaintainer: !note.Merged})
				offered = append(offered, note.ID)
			}
		}
	}
	if len(offered) == 0 {
		return nil
	}
	return s.run.Save(ctx, func(record *job.Record) {
		given := &record.Job.Observed.Context.Notes
		*given = slices.Compact(slices.Sorted(slices.Values(append(*given, offered...))))
	})
}

// workspaceNotes tell the agent what the profile has put into its workspace.
func (s *Session) workspaceNotes() (notes []string) {
	declared := s.run.Profile().Workspace
	note := func(description, format string, args ...any) {
		notes = append(notes, strings.TrimSpace(fmt.Sprintf(format, args...)+" "+description))
	}
	if declared.Spec.MovesRoot() {
		note("", "Commands start in %s, which is the same folder as %s.", declared.Spec.Root, sandbox.Root)
	}
	for _, entry := range declared.Entries {
		if entry.Repository != "" {
			note(entry.Description, "%s is another repository, read-only.", entry.Path)
		} else {
			note(entry.Description, "%s comes from the operator, and is no part of your change.", entry.Path)
		}
	}
	for _, grant := range declared.Spec.Grants {
		if grant.ReadOnly {
			note(declared.Described[grant.GuestPath], "Commands can read %s.", grant.GuestPath)
		} else {
			note(declared.Described[grant.GuestPath], "Your commands can write %s, which the checks do not have.", grant.GuestPath)
		}
	}
	for _, repo := range s.Repos {
		if repo.Policy.Mended.By == policy.ByNothing {
			note("", "The set-up of %s fails, so nothing is installed, and the checks will probably not run. Do the work as well as you can "+
				"without, and say what you could not check.", repo)
		}
	}
	if s.sandboxes.HoldsShared() {
		note("", "Other jobs use this workspace before and after you, so tools and files in the home folder carry over. "+
			"The checks run without them.")
	}
	return notes
}

// tellOfLosses reports what the guides lost, once, although they are read each time that the agent starts.
func (s *Session) tellOfLosses(ctx context.Context, losses job.Omissions) error {
	var unreported job.Omissions
	for _, lost := range losses {
		if !slices.Contains(s.run.Job.LeftOut, lost) && !slices.Contains(unreported, lost) {
			s.run.Logf("the agent does not get all of the %s: it must be UTF-8, and at most 64 KB (%s)", lost.In, lost.What)
			unreported.Add(lost)
		}
	}
	if len(unreported) == 0 {
		return nil
	}
	return s.run.Save(ctx, func(record *job.Record) { record.LeaveOut(unreported) })
}
