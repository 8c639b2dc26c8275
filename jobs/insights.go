package jobs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/proof"
)

// Insights sums up the jobs of a period. The groups come busiest first.
type Insights struct {
	Total                  *Figures
	ByRepository, ByPerson []*Figures
}

// Figures sums up some jobs and the pull requests that they opened.
type Figures struct {
	Name string
	// The jobs that came to their end count by their verdict. An answer or a review has none.
	Proven, Checked, Unverified, Failed, NoVerdict int
	// Broken counts the jobs that failed before they came to it.
	Broken, Cancelled, Live int
	// Closed counts those of the opened pull requests that were closed without being merged.
	Opened, Merged, Closed int
	Spend                  model.Money
	// Unpriced is set when Spend leaves out calls with no known price.
	Unpriced bool
	// AtHighestPrice is set when Spend counts such calls at their provider's highest price.
	AtHighestPrice bool

	took []time.Duration
}

// Jobs counts the jobs in every state.
func (f *Figures) Jobs() int { return f.Judged() + f.NoVerdict + f.Broken + f.Cancelled + f.Live }

// Judged counts the jobs that ended with a verdict.
func (f *Figures) Judged() int { return f.Proven + f.Checked + f.Unverified + f.Failed }

// MergeRate is the share merged of the pull requests that are no longer open, if there are any.
func (f *Figures) MergeRate() (float64, bool) {
	return float64(f.Merged) / float64(max(f.Merged+f.Closed, 1)), f.Merged+f.Closed > 0
}

// TimeToPull is the median time from a request to its pull request, waiting included, if any was opened.
func (f *Figures) TimeToPull() (time.Duration, bool) {
	if len(f.took) == 0 {
		return 0, false
	}
	took := slices.Sorted(slices.Values(f.took))
	return (took[(len(took)-1)/2] + took[len(took)/2]) / 2, true
}

// CostPerMerge divides all the spend, that of failed jobs too, among the merged pull requests, if there are any.
func (f *Figures) CostPerMerge() (usd float64, known bool) {
	if f.Merged == 0 {
		return 0, false
	}
	return f.Spend.Dollars() / float64(f.Merged), true
}

// Insights sums up the jobs that the actor may see and that were asked for since a time.
func (c *Client) Insights(ctx context.Context, since time.Time) (Insights, error) {
	scope, err := c.scope(ctx)
	if err != nil {
		return Insights{}, err
	}
	jobs, err := c.service.store.JobFigures(ctx, scope, since)
	if err != nil {
		return Insights{}, fmt.Errorf("sum up the jobs: %w", err)
	}
	pulls, err := c.service.store.PullFigures(ctx, scope, since)
	if err != nil {
		return Insights{}, fmt.Errorf("sum up the pull requests: %w", err)
	}
	return sumUp(jobs, pulls), nil
}

func sumUp(jobs []store.JobFigures, pulls []store.PullFigures) Insights {
	total, repositories, people := &Figures{}, figureGroups{}, figureGroups{}
	groups := func(repoID int64, repository, person string) []*Figures {
		key := repository
		if repoID != 0 {
			key = fmt.Sprint("/", repoID) // an id outlives a rename
		}
		return []*Figures{total, repositories.named(key, repository), people.named(strings.ToLower(person), person)}
	}
	for _, pull := range pulls {
		for _, f := range groups(pull.RepoID, pull.Repository, pull.Requester) {
			f.addPull(pull)
		}
	}
	for _, one := range jobs {
		for _, f := range groups(one.Repo.ID, one.Repo.String(), one.Requester) {
			f.addJob(one)
		}
	}
	return Insights{Total: total, ByRepository: repositories.sorted(), ByPerson: people.sorted()}
}

func (f *Figures) addJob(one store.JobFigures) {
	f.Spend += one.Cost
	f.Unpriced = f.Unpriced || one.Unpriced
	f.AtHighestPrice = f.AtHighestPrice || one.AtHighestPrice
	switch {
	case one.State.Live():
		f.Live++
	case one.State == job.Failed:
		f.Broken++
	case one.State == job.Cancelled:
		f.Cancelled++
	case one.Verdict == proof.Proven:
		f.Proven++
	case one.Verdict == proof.Checked:
		f.Checked++
	case one.Verdict == proof.Unverified:
		f.Unverified++
	case one.Verdict == proof.Failed:
		f.Failed++
	default:
		f.NoVerdict++
	}
}

func (f *Figures) addPull(pull store.PullFigures) {
	f.Opened++
	f.took = append(f.took, pull.Took)
	if pull.Merged {
		f.Merged++
	} else if pull.Closed {
		f.Closed++
	}
}

type figureGroups map[string]*Figures

// named returns a group under the last name that it was given.
func (g figureGroups) named(key, name string) *Figures {
	if g[key] == nil {
		g[key] = &Figures{}
	}
	g[key].Name = name
	return g[key]
}

func (g figureGroups) sorted() []*Figures {
	return slices.SortedFunc(maps.Values(g), func(a, b *Figures) int {
		return cmp.Or(b.Jobs()-a.Jobs(), strings.Compare(a.Name, b.Name))
	})
}
