// Package metrics counts a server's work for Prometheus. Every label's values come from a short list in the source:
// none names a repository, a person, a job or a model.
package metrics

import (
	"context"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
)

// scrapesAtOnce keeps a flood of scrapes from holding up the database.
const scrapesAtOnce = 4

// Metrics is a [jobs.Meter], and counts HTTP traffic too.
type Metrics struct {
	// spending has the figures that show what the model costs, and registry all the others.
	registry, spending *prometheus.Registry

	ended, webhooks, github, tokens *prometheus.CounterVec
	modelCalls, spend               prometheus.Counter
	steps                           *prometheus.HistogramVec
	githubTime                      prometheus.Histogram

	// running has the change with which each running job began its step. One goroutine reports changes.
	running map[string]job.Transition
}

// New returns metrics that start at zero.
func New(version string) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	spending := prometheus.NewRegistry()
	spent := promauto.With(spending)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	with.NewGauge(prometheus.GaugeOpts{
		Name: "errand_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version},
	}).Set(1)
	return &Metrics{
		registry: registry, spending: spending, running: map[string]job.Transition{},
		ended:      counters("errand_jobs_ended_total", "Jobs that ended, with what they produced or why they stopped.", "kind", "state", "result"),
		webhooks:   counters("errand_webhooks_total", "Webhook deliveries, by the status of the reply.", "code"),
		github:     counters("errand_github_requests_total", "Requests to GitHub's API. The code is 0 with no reply.", "method", "code"),
		tokens:     spent.NewCounterVec(prometheus.CounterOpts{Name: "errand_model_tokens_total", Help: "The model's tokens."}, []string{"type"}),
		modelCalls: counters("errand_model_calls_total", "Calls to the model.").WithLabelValues(),
		spend: spent.NewCounter(prometheus.CounterOpts{
			Name: "errand_model_spend_dollars_total",
			Help: "What the model cost, in US dollars. With no known price, an estimate at the provider's highest.",
		}),
		steps: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "errand_step_duration_seconds", Help: "How long jobs ran in a step, at a stretch.",
			Buckets: []float64{1, 5, 15, 60, 180, 600, 1800, 3600},
		}, []string{"step"}),
		githubTime: with.NewHistogram(prometheus.HistogramOpts{
			Name: "errand_github_request_duration_seconds", Help: "How long GitHub's API took to reply.",
			Buckets: []float64{0.1, 0.25, 0.5, 1, 2.5, 10},
		}),
	}
}

// JobChanged implements [jobs.Meter].
func (m *Metrics) JobChanged(t job.Transition) {
	if began, ok := m.running[t.JobID]; ok {
		m.steps.WithLabelValues(string(began.Step)).Observe(t.At.Sub(began.At).Seconds())
		delete(m.running, t.JobID)
	}
	if t.To == job.Running {
		m.running[t.JobID] = t
	} else if !t.To.Live() && t.From != t.To {
		m.ended.WithLabelValues(string(t.Kind), string(t.To), t.Result).Inc()
	}
}

// ModelCalled implements [jobs.Meter].
func (m *Metrics) ModelCalled(call model.Call) {
	m.modelCalls.Inc()
	// A counter panics if it is asked to fall, and these figures come from another's server.
	m.spend.Add(max(call.Cost.Dollars(), 0))
	for kind, count := range map[string]int64{
		"input": call.Tokens.Input, "output": call.Tokens.Output,
		"cache_read": call.Tokens.CacheRead, "cache_write": call.Tokens.CacheWrite,
	} {
		m.tokens.WithLabelValues(kind).Add(float64(max(count, 0)))
	}
}

// GitHubReplied counts a request to GitHub's API.
func (m *Metrics) GitHubReplied(method string, status int, took time.Duration) {
	m.github.WithLabelValues(method, strconv.Itoa(status)).Inc()
	m.githubTime.Observe(took.Seconds())
}

// CountWebhooks counts the replies of a handler.
func (m *Metrics) CountWebhooks(next http.Handler) http.Handler {
	return promhttp.InstrumentHandlerCounter(m.webhooks, next)
}

// Handlers serve the metrics, with the service's load as it is at each scrape: all of them, and all but the spend and
// the tokens from which it follows. Call it once.
func (m *Metrics) Handlers(load func(context.Context) (jobs.Load, error), log *slog.Logger) (all, withoutSpend http.Handler) {
	m.registry.MustRegister(loadCollector(load))
	options := promhttp.HandlerOpts{
		MaxRequestsInFlight: scrapesAtOnce,
		// The other choice would put the database's error in the reply.
		ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	return promhttp.HandlerFor(prometheus.Gatherers{m.registry, m.spending}, options), promhttp.HandlerFor(m.registry, options)
}
