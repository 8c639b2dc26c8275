package jobs

import (
	"context"
	"log/slog"
	"time"

	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
)

// reportInterval is how often the changes to jobs are logged and counted, whichever process made them.
const reportInterval = 500 * time.Millisecond

// Meter counts what a server does.
type Meter interface {
	JobChanged(job.Transition)
	ModelCalled(model.Call)
}

// Load is how many jobs there are in each state, and how much mail is yet to be dealt with.
type Load = store.Load

// Load counts the jobs and the mail.
func (s *Service) Load(ctx context.Context) (Load, error) { return s.store.Load(ctx) }

// Redact takes every secret that the service knows out of text.
func (s *Service) Redact(text string) string { return s.env.Redactor.String(text) }

// Measure has the server's work counted. Call it before [Server.Work].
func (s *Server) Measure(meter Meter) {
	s.meter = meter
	s.service.store.OnSpend = meter.ModelCalled
}

// report logs and counts the changes to jobs, until ctx ends and once more.
func (s *Server) report(ctx context.Context) {
	for last := false; !last; {
		last = !sleep(ctx, reportInterval)
		log := s.service.config.Log
		transitions, err := s.service.store.TakeTransitions(context.WithoutCancel(ctx))
		if err != nil {
			log.Error("could not report on the jobs", "error", err)
		}
		for _, t := range transitions {
			logTransition(ctx, log, t)
			if s.meter != nil {
				s.meter.JobChanged(t)
			}
		}
	}
}

func logTransition(ctx context.Context, log *slog.Logger, t job.Transition) {
	level, message := slog.LevelInfo, "job changed state"
	if t.From == t.To {
		level, message = slog.LevelDebug, "job began a step"
	}
	if !log.Enabled(ctx, level) {
		return
	}
	// The line bears the time of the change, which may be well before it was read.
	line := slog.NewRecord(t.At.Local(), level, message, 0)
	line.Add("job", t.JobID, "repository", t.Place.Repo.String(), "number", t.Place.Number, "requester", t.Requester,
		"kind", string(t.Kind), "state", string(t.To), "step", string(t.Step))
	if t.Result != "" {
		line.Add("result", t.Result)
	}
	_ = log.Handler().Handle(ctx, line)
}
