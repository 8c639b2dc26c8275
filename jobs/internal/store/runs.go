package store

import (
	"context"
	"time"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
)

const (
	fromRuns = ` FROM automation_runs r JOIN jobs j ON j.id = r.job_id `
	// whereRunsOf leaves out the rounds that followed.
	whereRunsOf = `WHERE r.repo_id = $1 AND r.name = $2 AND r.occasion <> '' `
	isLive      = `j.state IN ('queued', 'running', 'waiting')`
	// comparedRuns is how many of a repository's newest proposals a new one is held against.
	comparedRuns = "200"
)

func (tx *Tx) indexRun(one *job.Job) error {
	if one.Automation == nil {
		return nil
	}
	var occasion string
	if one.Cause == job.ByAutomation {
		occasion = one.Automation.Occasion
	}
	return tx.exec(`
		INSERT INTO automation_runs (job_id, repo_id, name, occasion, number, changes) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (job_id) DO UPDATE SET number = excluded.number`, one.ID, one.Place.Repo.ID, one.Automation.Name, occasion, one.Place.Number, one.Kind.Changes())
}

// RunsFor returns the jobs that an automation has started for one occasion.
func (s *Store) RunsFor(ctx context.Context, repo int64, name, occasion string) ([]*job.Job, error) {
	return query(ctx, s.db, decoded[*job.Job], `SELECT j.body`+fromRuns+whereRunsOf+`AND r.occasion = $3`, repo, name, occasion)
}

// LiveRunsAt returns the live jobs that automations have started at a place.
func (s *Store) LiveRunsAt(ctx context.Context, place job.Place) ([]*job.Job, error) {
	return query(ctx, s.db, decoded[*job.Job], `SELECT j.body`+fromRuns+
		`WHERE r.repo_id = $1 AND r.number = $2 AND r.occasion <> '' AND `+isLive, place.Repo.ID, place.Number)
}

// LastEndedRuns returns the newest few of an automation's jobs since a time that succeeded or failed, newest first.
func (tx *Tx) LastEndedRuns(repo int64, name string, since time.Time, limit int) ([]*job.Job, error) {
	return query(tx.ctx, tx.tx, decoded[*job.Job], `SELECT j.body`+fromRuns+whereRunsOf+
		`AND j.created_us >= $3 AND j.state IN ('succeeded', 'failed') ORDER BY j.created_us DESC LIMIT $4`, repo, name, since.UnixMicro(), limit)
}

// InHand is what a repository's automations have yet to see through.
type InHand struct {
	// Live counts one automation's live jobs, and Open its open pull requests.
	Live, Open int
	// Unreviewed counts the open pull requests of them all that no maintainer has reviewed, and the jobs that may open one.
	Unreviewed int
}

// InHand counts that, for the automation of a name.
func (tx *Tx) InHand(repo int64, name string) (InHand, error) {
	const openPulls = `SELECT COUNT(*) FROM pulls p JOIN automation_runs r ON r.job_id = p.job_id WHERE p.repo_id = $1 AND NOT p.closed`
	return queryOne(tx.ctx, tx.tx, func(h *InHand) []any { return []any{&h.Live, &h.Open, &h.Unreviewed} }, `
		SELECT (SELECT COUNT(*)`+fromRuns+whereRunsOf+`AND `+isLive+`), (`+openPulls+` AND r.name = $2),
			(`+openPulls+` AND NOT p.reviewed) + (SELECT COUNT(*)`+fromRuns+`WHERE r.repo_id = $1 AND r.changes AND r.occasion <> ''
				AND `+isLive+` AND NOT EXISTS (SELECT 1 FROM pulls p WHERE p.job_id = r.job_id))`, repo, name)
}

// AwaitsReview reports whether a place is an automation's pull request that no maintainer has reviewed.
func (s *Store) AwaitsReview(ctx context.Context, place job.Place) (bool, error) {
	return queryOne(ctx, s.db, scalar[bool], `SELECT EXISTS (SELECT 1 FROM pulls p JOIN automation_runs r ON r.job_id = p.job_id
		WHERE p.repo_id = $1 AND p.number = $2 AND NOT p.reviewed)`, place.Repo.ID, place.Number)
}

// NoteReviewed takes a pull request out of the unreviewed ones.
func (tx *Tx) NoteReviewed(place job.Place) error {
	return tx.exec(`UPDATE pulls SET reviewed = TRUE WHERE repo_id = $1 AND number = $2`, place.Repo.ID, place.Number)
}

// Proposed is a change that an automation has proposed, or is about to.
type Proposed struct {
	Job string
	// Pull is zero until it is opened.
	Pull  int
	Lines []uint32
}

// Proposed returns the changes of a repository's automations that are under way, open, or closed without a merge.
func (tx *Tx) Proposed(repo int64) ([]Proposed, error) {
	return query(tx.ctx, tx.tx, func(p *Proposed) []any { return []any{&p.Job, &p.Pull, document{&p.Lines}} }, `
		SELECT r.job_id, COALESCE(p.number, 0), r.proposes`+fromRuns+`LEFT JOIN pulls p ON p.job_id = r.job_id
		WHERE r.repo_id = $1 AND r.proposes <> '' AND (NOT p.merged OR `+isLive+`) ORDER BY j.created_us DESC LIMIT `+comparedRuns, repo)
}

// Propose notes the change of an automation's job.
func (tx *Tx) Propose(id string, lines []uint32) error {
	return tx.exec(`UPDATE automation_runs SET proposes = $2 WHERE job_id = $1`, id, document{lines})
}

// RunFigures sums up an automation's jobs. The pull requests and the cost have the rounds and retries that followed too.
type RunFigures struct {
	Runs, Succeeded, Failed, Cancelled int
	Opened, Merged                     int
	Cost                               model.Money
	// Last is the id of the newest, however old.
	Last string
}

// RunFigures sums up those since a time.
func (s *Store) RunFigures(ctx context.Context, repo int64, name string, since time.Time) (RunFigures, error) {
	const recent = `r.repo_id = $1 AND r.name = $2 AND j.created_us >= $3`
	ended := func(state job.State) string {
		return `COUNT(CASE WHEN r.occasion <> '' AND j.state = '` + string(state) + `' THEN 1 END)`
	}
	return queryOne(ctx, s.db, func(f *RunFigures) []any {
		return []any{&f.Runs, &f.Succeeded, &f.Failed, &f.Cancelled, &f.Opened, &f.Merged, &f.Cost, &f.Last}
	}, `
		SELECT COUNT(CASE WHEN r.occasion <> '' THEN 1 END), `+ended(job.Succeeded)+`, `+ended(job.Failed)+`, `+ended(job.Cancelled)+`,
			COUNT(p.number), COUNT(CASE WHEN p.merged THEN 1 END),
			(SELECT COALESCE(SUM(s.micro_usd), 0)`+fromRuns+`JOIN spend s ON s.job_id = r.job_id WHERE `+recent+`),
			COALESCE((SELECT j.id`+fromRuns+whereRunsOf+`ORDER BY j.created_us DESC LIMIT 1), '')`+
		fromRuns+`LEFT JOIN pulls p ON p.job_id = r.job_id WHERE `+recent, repo, name, since.UnixMicro())
}

// LastIssue returns the number of the newest issue that a job of a schedule has spoken in, or zero.
func (s *Store) LastIssue(ctx context.Context, repo int64, name string) (int, error) {
	return orZero(queryOne(ctx, s.db, scalar[int], `SELECT r.number`+fromRuns+whereRunsOf+
		`AND r.number <> 0 ORDER BY j.created_us DESC LIMIT 1`, repo, name))
}
