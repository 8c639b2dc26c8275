package outbox

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

const (
	// editGap is the least time between two edits that show one job's progress.
	editGap = 10 * time.Second
	// All of an installation's jobs share 180 such edits an hour. GitHub allows 500 writes of content, and 80 a minute.
	editInterval = 20 * time.Second
	editBurst    = 20
	// Time and spend are shown again after a tenth of the job's age, within these bounds.
	soonestRefresh, latestRefresh = time.Minute, 10 * time.Minute
)

// pace keeps the edits that only show progress within GitHub's rate limits. It need not outlast the process: a restart
// changes the state of every running job, which shows its status again.
type pace struct {
	mu      sync.Mutex
	running map[string]*watched
	budgets map[int64]*rate.Limiter
}

// watched is a running job whose status is to be looked at again when it is due.
type watched struct {
	id            string
	origin, place job.Place
	budget        *rate.Limiter
	edited, due   time.Time
}

// watch notes that a job's status has just been looked at.
func (p *pace) watch(record *job.Record, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	one, installation := record.Job, record.Job.Place.Repo.Installation
	if one.State != job.Running {
		delete(p.running, one.ID)
		return
	}
	if p.running == nil {
		p.running = map[string]*watched{}
		p.budgets = map[int64]*rate.Limiter{}
	}
	if p.budgets[installation] == nil {
		p.budgets[installation] = rate.NewLimiter(rate.Every(editInterval), editBurst)
	}
	if p.running[one.ID] == nil {
		p.running[one.ID] = &watched{id: one.ID, origin: record.Thread.Origin, place: one.Place, budget: p.budgets[installation]}
	}
	p.running[one.ID].due = now.Add(min(max(now.Sub(one.Created)/10, soonestRefresh), latestRefresh))
}

func (p *pace) edited(id string, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if w := p.running[id]; w != nil {
		w.edited = now
	}
}

// admit reports whether a job's progress may be shown now. If not, it is due as soon as it may.
func (p *pace) admit(id string, now time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	w := p.running[id]
	if w == nil {
		return false
	}
	if now.Sub(w.edited) >= editGap && w.budget.AllowN(now, 1) {
		return true
	}
	w.due = w.edited.Add(editGap)
	return false
}

// takeDue returns as many of the jobs that are due as there are edits left for, first those that have waited longest.
// Each is forgotten, since the server that then shows its status watches it.
func (p *pace) takeDue(now time.Time) (due []*watched) {
	p.mu.Lock()
	defer p.mu.Unlock()
	taken := map[*rate.Limiter]float64{}
	for _, w := range slices.SortedFunc(maps.Values(p.running), func(a, b *watched) int { return a.due.Compare(b.due) }) {
		if !w.due.After(now) && w.budget.TokensAt(now) >= taken[w.budget]+1 {
			taken[w.budget]++
			due = append(due, w)
			delete(p.running, w.id)
		}
	}
	return due
}

// ShowProgress keeps the status comments of running jobs up to date, until ctx ends.
func (o *Outbox) ShowProgress(ctx context.Context) {
	ticker := time.NewTicker(editGap / 2)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			o.refresh(ctx, now)
		}
	}
}

func (o *Outbox) refresh(ctx context.Context, now time.Time) {
	for _, w := range o.pace.takeDue(now) {
		effect := job.Effect{Key: fmt.Sprint(w.id, " progress ", now.UnixMilli()), Kind: job.ShowStatus, Place: w.place, JobID: w.id}
		if err := o.Store.Do(ctx, func(tx *store.Tx) error { return tx.Send(w.origin, effect) }); err != nil && ctx.Err() == nil {
			o.Log.Warn("could not have a job's progress shown", "job", w.id, "error", err)
		}
	}
}
