package jobs

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/standing"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

// AutomationDays is how far back an automation's figures reach.
const AutomationDays = 90

// Automations is the standing work of some repositories.
type Automations struct {
	Automations []Automation `json:"automations"`
	Refused     []Mistake    `json:"refused"`
}

// Mistake says why an entry of a repository's file was refused.
type Mistake struct {
	Repository string `json:"repository"`
	Text       string `json:"text"`
}

// Automation is one piece of standing work, with its state and its record.
type Automation struct {
	Repository string `json:"repository"`
	job.Automation
	NextRun  time.Time `json:"next_run,omitzero"`
	PausedBy string    `json:"paused_by,omitempty"`
	// Skipped says why it last did not start where it would have.
	Skipped string   `json:"skipped,omitempty"`
	Last    *LastRun `json:"last,omitempty"`

	Runs      int     `json:"runs"`
	Succeeded int     `json:"succeeded"`
	Failed    int     `json:"failed"`
	Cancelled int     `json:"cancelled"`
	Opened    int     `json:"pull_requests"`
	Merged    int     `json:"merged"`
	SpendUSD  float64 `json:"spend_usd"`
}

// LastRun is an automation's newest job.
type LastRun struct {
	Job     string        `json:"job"`
	Created time.Time     `json:"created"`
	State   job.State     `json:"state"`
	Outcome job.Outcome   `json:"outcome,omitempty"`
	Verdict proof.Verdict `json:"verdict,omitempty"`
	// Result sums those up in a word or two.
	Result string `json:"result"`
}

// PausedItself reports whether the automation has failed too often in a row.
func (a Automation) PausedItself() bool { return a.PausedBy == a.Requester() }

// Automations returns those that the actor may see, by repository. A repository's name, if given, narrows them down.
func (c *Client) Automations(ctx context.Context, repository string) (Automations, error) {
	all := Automations{Automations: []Automation{}, Refused: []Mistake{}}
	visible, err := c.standing(ctx, repository)
	for _, one := range visible {
		for _, text := range one.Mistakes {
			all.Refused = append(all.Refused, Mistake{one.Repo.String(), text})
		}
		for _, entry := range one.Entries {
			described, err := c.service.describeAutomation(ctx, one.Repo, entry)
			if err != nil {
				return all, err
			}
			all.Automations = append(all.Automations, described)
		}
	}
	return all, err
}

func (c *Client) standing(ctx context.Context, repository string) (visible []job.Standing, _ error) {
	if repository != "" && !repositoryShape.MatchString(repository) {
		return nil, command.Refuse(command.Invalid, "%.100q is not a repository: write it as owner/name, and the number of an issue after --number", repository)
	}
	all, err := c.service.store.AllStanding(ctx)
	for _, one := range all {
		if len(one.Entries)+len(one.Mistakes) == 0 || repository != "" && !strings.EqualFold(repository, one.Repo.String()) {
			continue
		}
		if err := c.May(ctx, command.ToSee, one.Repo); err == nil {
			visible = append(visible, one)
		} else if !command.Refused(err, command.Forbidden) {
			return nil, err
		}
	}
	slices.SortFunc(visible, func(a, b job.Standing) int { return strings.Compare(a.Repo.String(), b.Repo.String()) })
	return visible, err
}

func (s *Service) describeAutomation(ctx context.Context, repo job.Repo, entry job.Entry) (Automation, error) {
	f, err := s.store.RunFigures(ctx, repo.ID, entry.Name, time.Now().AddDate(0, 0, -AutomationDays))
	one := Automation{
		Repository: repo.String(), Automation: entry.Automation, NextRun: entry.NextRun, PausedBy: entry.PausedBy, Skipped: entry.Skipped,
		Runs: f.Runs, Succeeded: f.Succeeded, Failed: f.Failed, Cancelled: f.Cancelled, Opened: f.Opened, Merged: f.Merged,
		SpendUSD: f.Cost.Dollars(),
	}
	if f.Last == "" {
		return one, err
	}
	record, err := s.store.Job(ctx, f.Last)
	if err != nil {
		return one, err
	}
	one.Last = &LastRun{Job: f.Last, Created: record.Job.Created, State: record.Job.State, Result: record.Finding()}
	if record.Job.State == job.Succeeded {
		one.Last.Outcome = record.Job.Outcome
		one.Last.Verdict = record.WorstVerdict().Verdict
	}
	return one, nil
}

// findAutomation returns the only one of a name that the actor may steer, in the repository if one is named.
func (c *Client) findAutomation(ctx context.Context, repository, name string) (job.Repo, job.Entry, error) {
	having, err := c.standing(ctx, repository)
	having = slices.DeleteFunc(having, func(one job.Standing) bool { return one.Entry(name) == nil })
	switch {
	case err != nil:
	case len(having) == 0:
		err = command.Refuse(command.NotFound, "there is no automation %.64q there: list the automations to see their names", name)
	case len(having) > 1:
		err = command.Refuse(command.Invalid, "%d repositories have an automation %q: name one, such as %s", len(having), name, having[0].Repo)
	default:
		return having[0].Repo, *having[0].Entry(name), c.May(ctx, command.ToSteerAutomations, having[0].Repo)
	}
	return job.Repo{}, job.Entry{}, err
}

// RunAutomation asks the server for one run, even of one that is paused. Number is the issue or the pull request, for
// one that needs any. It returns the repository.
func (c *Client) RunAutomation(ctx context.Context, repository, name string, number int) (string, error) {
	repo, entry, err := c.findAutomation(ctx, repository, name)
	switch {
	case err != nil:
		return "", err
	case entry.NeedsPlace() && number <= 0:
		return "", command.Refuse(command.Invalid, "the automation %s runs on one issue or pull request: give its number", name)
	case !entry.NeedsPlace() && number != 0:
		return "", command.Refuse(command.Invalid, "the automation %s runs on the whole repository: give no number", name)
	}
	return repo.String(), c.service.Receive(ctx, job.Activity{
		Key: "run " + job.NewID(), Kind: job.AutomationAsked, Place: job.Place{Repo: repo, Number: number},
		Sender: job.Sender{Login: c.caller.Login()}, Automation: name,
	})
}

// PauseAutomation stops an automation from starting jobs, or lets it again. Live jobs go on. It returns the repository.
func (c *Client) PauseAutomation(ctx context.Context, repository, name string, paused bool) (string, error) {
	repo, _, err := c.findAutomation(ctx, repository, name)
	if err != nil {
		return "", err
	}
	return repo.String(), c.service.store.Do(ctx, func(tx *store.Tx) error {
		_, err := standing.Change(tx, repo, name, func(entry *job.Entry) error {
			action := "automation paused"
			switch {
			case paused:
				entry.PausedBy = c.caller.Login()
			case entry.PausedBy == "":
				return nil
			default:
				action = "automation resumed"
				entry.PausedBy = ""
				entry.Since = time.Now().UTC()
			}
			return tx.AuditAction(c.caller.Login(), action, fmt.Sprintf("%s of %s", name, repo))
		})
		return err
	})
}

// Survey returns the automations of a repository that has just been listed. It asks GitHub only after a push.
func (s *Service) Survey(ctx context.Context, info github.RepoInfo) (job.Standing, error) {
	return standing.Reader{Store: s.store, GitHub: s.github}.Survey(ctx, info)
}

// Surveyed drops the automations of the repositories that are gone, given the ids of a complete listing.
func (s *Service) Surveyed(ctx context.Context, listed map[int64]bool) error {
	return standing.Reader{Store: s.store, GitHub: s.github}.Prune(ctx, listed)
}
