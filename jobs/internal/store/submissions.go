package store

import (
	"context"
	"time"
)

// Submission is a request for a job that has, or may have, opened an issue.
type Submission struct {
	// Key is the same for a repeat, and Digest stands for what was asked.
	Key, Digest string
	// Marker is hidden in the issue, by which it can be found again.
	Marker string
	Begun  time.Time
	// JobID is empty until the job has been queued.
	JobID string
}

// Submission returns the submission with a key.
func (s *Store) Submission(ctx context.Context, key string) (Submission, error) {
	return queryOne(ctx, s.db, func(s *Submission) []any { return []any{&s.Key, &s.Digest, &s.Marker, millis{&s.Begun}, &s.JobID} },
		`SELECT key, digest, marker, begun_at, job_id FROM submissions WHERE key = $1`, key)
}

// SaveSubmission stores a submission, in the place of any with its key.
func (tx *Tx) SaveSubmission(s Submission) error {
	return tx.exec(`
		INSERT INTO submissions (key, digest, marker, begun_at, job_id) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (key) DO UPDATE SET digest = $2, marker = $3, begun_at = $4, job_id = $5`,
		s.Key, s.Digest, s.Marker, s.Begun.UnixMilli(), s.JobID)
}
