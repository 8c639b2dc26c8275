package jobs

import (
	"runtime"

	"github.com/errand-bot/errand/jobs/internal/checks"
	"github.com/errand-bot/errand/jobs/internal/codegraph"
	"github.com/errand-bot/errand/jobs/internal/diskguard"
	"github.com/errand-bot/errand/jobs/internal/forge"
	"github.com/errand-bot/errand/jobs/internal/janitor"
	"github.com/errand-bot/errand/jobs/internal/provision"
	"github.com/errand-bot/errand/jobs/internal/reindex"
	"github.com/errand-bot/errand/jobs/internal/repair"
	"github.com/errand-bot/errand/jobs/internal/runner"
	"github.com/errand-bot/errand/jobs/internal/secret/redact"
	"github.com/errand-bot/errand/jobs/internal/shell"
	"github.com/errand-bot/errand/jobs/internal/sideline"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/stage/attest"
	"github.com/errand-bot/errand/jobs/internal/stage/check"
	"github.com/errand-bot/errand/jobs/internal/stage/cleanup"
	"github.com/errand-bot/errand/jobs/internal/stage/collect"
	"github.com/errand-bot/errand/jobs/internal/stage/deliver"
	"github.com/errand-bot/errand/jobs/internal/stage/prepare"
	"github.com/errand-bot/errand/jobs/internal/stage/publish"
	"github.com/errand-bot/errand/jobs/internal/stage/revert"
	"github.com/errand-bot/errand/jobs/internal/stage/review"
	"github.com/errand-bot/errand/jobs/internal/stage/work"
	"github.com/errand-bot/errand/jobs/internal/toolstore"
	"github.com/errand-bot/errand/jobs/internal/upstream"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox"
)

// wire builds the parts that work on jobs. The redactor published also knows the server's paths.
func (s *Service) wire(redactor, published *redact.Redactor) {
	config := s.config
	s.env = stage.Env{
		Settings: config.Settings, Store: s.store, Blobs: s.blobs, Forges: forge.New(s.github),
		Redactor: redactor, Published: published, Logger: config.Log,
		Mirrors: s.path("mirrors"), Scratch: s.path("scratch"), Disk: diskguard.Disk{Dir: config.DataDir},
	}
	s.env.Settings.Secrets = nil
	sandboxes := provision.Provider{
		Router: config.Router, Proxy: config.Proxy, Vault: s.vault, Secrets: config.Settings.Secrets, Disk: s.env.Disk,
		Cores:  sideline.NewCores(runtime.GOMAXPROCS(0)),
		Caches: workspace.NewCaches(s.blobs), Spares: workspace.NewSpares(s.env.Scratch, config.Log),
		Toolchains: toolstore.New(toolstore.Config{
			Fetch: config.Toolchains.Fetch, Channel: config.Toolchains.Channel, Dir: s.path("toolchains"), Server: config.Proxy,
		}),
	}
	s.janitor = &janitor.Janitor{
		Settings: config.Settings, Store: s.store, Blobs: s.blobs, Router: config.Router,
		DataDir: config.DataDir, Scratch: s.env.Scratch, Log: config.Log,
	}
	s.graphs = reindex.Follower{
		Settings: config.Settings, Store: s.store, Forges: s.env.Forges, Router: config.Router,
		Graphs: codegraph.NewIndexer(s.blobs, config.Log), Mirrors: s.env.Mirrors,
	}
	s.runner = &runner.Runner{Env: s.env, Sandboxes: sandboxes, Stages: s.stages, ShedSpares: s.janitor.ShedSpares}
	s.shell = shell.Shell{Env: s.env, Sandboxes: sandboxes}
}

// stages gives each step its stage, and each stage what it needs beyond the job's own run. Only publish is given the
// App, with which a branch can be pushed, and only attest the signing key.
func (s *Service) stages(sandboxes *provision.Sandboxes) map[job.Step]stage.Stage {
	checking := &check.Stage{Sandboxes: sandboxes, Checks: checks.Run, Reproduce: checks.Reproduce, Mend: repair.Mender{Sandboxes: sandboxes}.AfterChecks}
	return map[job.Step]stage.Stage{
		job.Prepare:   prepare.Stage{Sandboxes: sandboxes, Graphs: s.graphs.Graphs},
		job.Revert:    revert.Stage{},
		job.Agent:     work.Stage{Sandboxes: sandboxes, Meanwhile: checking.Meanwhile},
		job.Collect:   collect.Stage{},
		job.Check:     checking,
		job.Reviewing: review.Stage{Sandboxes: sandboxes},
		job.Push:      publish.Stage{GitHub: s.github, Bases: upstream.Bases{Sandboxes: sandboxes}},
		job.CleanUp:   cleanup.Stage{Sandboxes: sandboxes},
		job.Sign:      attest.Stage{Key: s.keys.Signer, Traits: func() sandbox.Traits { return sandboxes.Backend().Traits() }},
		job.Deliver:   deliver.Stage{Proofs: forge.NewProofs(s.github)},
	}
}
