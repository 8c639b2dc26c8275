package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/app/internal/memory"
	"github.com/errand-bot/errand/app/internal/metrics"
	"github.com/errand-bot/errand/handlers"
	"github.com/errand-bot/errand/jobs"
)

// drainTime is how long a stop waits for requests that are under way. GitHub gives up on one after as long.
const drainTime = 10 * time.Second

// Server is the GitHub App, listening and ready to run.
type Server struct {
	Jobs *jobs.Service

	cfg      *config.Config
	log      *slog.Logger
	worker   *jobs.Server
	metrics  *metrics.Metrics
	listener net.Listener
	// activated is set if the listener is systemd's.
	activated     bool
	webhookSecret string
	oauth         handlers.OAuthClient
}

// NewServer checks all that it can of the settings and the machine, and opens the port.
func NewServer(ctx context.Context, cfg *config.Config, logOutput io.Writer) (*Server, error) {
	secrets := &secretReader{cfg: cfg}
	log := newLogger(cfg.Log, logOutput, secrets.redact)
	s := &Server{cfg: cfg, log: log, metrics: metrics.New(Version())}
	passed, err := activatedListener()
	if err != nil {
		return nil, err
	}
	s.listener = passed
	s.activated = passed != nil
	if err := cfg.CheckServe(); err != nil {
		return nil, err
	}
	app, err := appConfig(cfg)
	if err != nil {
		return nil, err
	}
	app.OnReply = s.metrics.GitHubReplied
	if cfg.GitHub.Mode == config.ModeWebhook {
		if s.webhookSecret, err = cfg.GitHub.WebhookSecret(); err != nil {
			return nil, err
		}
	}
	clientSecret, err := cfg.GitHub.ClientSecret()
	if err != nil {
		return nil, err
	}
	s.oauth = handlers.OAuthClient{ID: cfg.GitHub.ClientID, Secret: clientSecret, WebURL: cfg.GitHub.WebURL, APIURL: cfg.GitHub.APIURL}
	service := jobs.Config{Log: log, GitHub: app, Secrets: []string{string(app.PrivateKey), s.webhookSecret, clientSecret}}
	s.Jobs, err = open(ctx, cfg, service, Needs{Agent: true}, secrets)
	if err != nil {
		return nil, err
	}
	if s.worker, err = s.Jobs.Claim(ctx); err != nil {
		return nil, errors.Join(err, s.Jobs.Close())
	}
	s.worker.Measure(s.metrics)
	if s.activated {
		return s, nil
	}
	if s.listener, err = net.Listen("tcp", cfg.Listen); err != nil {
		err = fmt.Errorf("%w; set listen to an address that is free", err)
		return nil, errors.Join(err, s.worker.Close(), s.Jobs.Close())
	}
	return s, nil
}

// URL is the server's address on this machine.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() }

// Run serves and works until ctx ends or idle_exit has passed, and then closes the server.
func (s *Server) Run(ctx context.Context) error {
	defer s.worker.Close()
	defer s.Jobs.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	allMetrics, withoutSpend := s.metrics.Handlers(s.Jobs.Load, s.log)
	routes := handlers.Routes{
		Jobs: s.Jobs, Version: Version(), Log: s.log, Stopping: ctx.Done(),
		WebhookSecret: s.webhookSecret, WebhookBytes: int64(s.cfg.Limits.WebhookSize),
		RequestBytes: int64(s.cfg.Limits.APIRequestSize), URL: s.dashboardURL(), OAuth: s.oauth,
		Metrics: allMetrics, CountWebhooks: s.metrics.CountWebhooks,
	}
	if s.cfg.PublicURL != "" {
		routes.PublicMetrics = withoutSpend
	}
	var requests traffic
	web := &http.Server{
		Handler: requests.count(routes.Handler()), ReadHeaderTimeout: drainTime, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}

	s.worker.LinkTo(routes.URL.String(), s.cfg.PublicURL == "" && !isLoopback(routes.URL.Hostname()))
	s.watch()
	group, ctx := errgroup.WithContext(ctx)
	requeued := make(chan struct{})
	group.Go(func() error { defer close(requeued); return s.worker.Work(ctx, s.cfg.Workers) })
	group.Go(func() error { memory.ReleaseAtRest(ctx); return nil })
	group.Go(func() error {
		if err := web.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("serve HTTP: %w", err)
		}
		return nil
	})
	s.log.Info("serving", "url", s.URL(), "mode", s.cfg.GitHub.Mode, "version", Version())

	idle := s.awaitIdle(ctx, &requests)
	if idle {
		s.log.Info("exiting, as there is nothing to do: systemd's socket starts the server again")
	} else {
		s.log.Info("stopping: running jobs are being parked, and go on at the next start or on another server")
		// The port stays open meanwhile, for webhooks and for /readyz.
		<-requeued
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
	defer cancel()
	if web.Shutdown(drain) != nil {
		_ = web.Close()
	}
	stop()
	if err := group.Wait(); err != nil || !idle {
		return err
	}
	return s.leaveIdle(context.WithoutCancel(ctx))
}

// watch has one server ask GitHub for the events that no webhook brings.
func (s *Server) watch() {
	switch {
	case s.cfg.GitHub.Mode == config.ModePoll:
		s.worker.Lead("poll", func(ctx context.Context) {
			handlers.Poll(ctx, s.Jobs.GitHub(), s.Jobs, s.cfg.GitHub.PollInterval, s.log)
		})
	case s.webhookSecret == "":
		s.log.Warn("the webhook route is closed, so no job can start: put the App's webhook secret in " +
			"github.webhook_secret_file, or set github.mode: poll")
	default:
		s.worker.Lead("deliveries", func(ctx context.Context) { handlers.CatchUp(ctx, s.Jobs.GitHub(), s.Jobs, s.log) })
		s.worker.Lead("survey", func(ctx context.Context) { handlers.Survey(ctx, s.Jobs.GitHub(), s.Jobs, s.log) })
	}
}
