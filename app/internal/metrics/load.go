package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/job"
)

const loadTimeout = 5 * time.Second

var (
	jobsDesc    = prometheus.NewDesc("errand_jobs", "Jobs in each state.", []string{"state"}, nil)
	backlogDesc = prometheus.NewDesc("errand_backlog", "Events from GitHub, and writes to it, that are due.", []string{"box"}, nil)
	pausedDesc  = prometheus.NewDesc("errand_paused", "1 while new work is paused.", nil, nil)
)

// loadCollector reads the gauges from the database, where other processes change them too.
type loadCollector func(context.Context) (jobs.Load, error)

func (loadCollector) Describe(out chan<- *prometheus.Desc) {
	out <- jobsDesc
	out <- backlogDesc
	out <- pausedDesc
}

func (read loadCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), loadTimeout)
	defer cancel()
	load, err := read(ctx)
	if err != nil {
		out <- prometheus.NewInvalidMetric(jobsDesc, err)
		return
	}
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	for _, state := range []job.State{job.Queued, job.Running, job.Waiting, job.Succeeded, job.Failed, job.Cancelled} {
		gauge(jobsDesc, load.Jobs[state], string(state))
	}
	gauge(backlogDesc, load.Inbox, "inbox")
	gauge(backlogDesc, load.Outbox, "outbox")
	paused := 0
	if load.Paused {
		paused = 1
	}
	gauge(pausedDesc, paused)
}
