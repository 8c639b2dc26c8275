// Package provision gives a job its sandboxes, as its profile and its policy have them: the backend, the limits, the
// workspace's entries, the caches, the shared workspace and the credentials.
//
// Only a stage that is given [Sandboxes] can run a command or read a credential. What the sandboxes were seen to do,
// such as the hosts that they asked for, goes into the job's next save, and so into its proof.
package provision

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/diskguard"
	"github.com/errand-bot/errand/jobs/internal/secret/vault"
	"github.com/errand-bot/errand/jobs/internal/sideline"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/toolstore"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

// Provider has what the sandboxes of all jobs are made from.
type Provider struct {
	Router *sandbox.Router
	Proxy  *egress.Proxy
	Vault  *vault.Vault
	Caches *workspace.Caches
	Spares *workspace.Spares
	Disk   diskguard.Disk
	Cores  sideline.Cores
	// Secrets are the credentials that the ceiling may grant to commands, by name. No stage is given them.
	Secrets map[string]settings.Credential
	// Toolchains may be nil, and then none is fetched.
	Toolchains *toolstore.Store
}

// Sandboxes are those of one run.
type Sandboxes struct {
	provider    Provider
	run         *stage.Run
	backend     sandbox.Backend
	workspaces  *workspace.Factory
	seen        observer
	holdsShared bool
	side        *sideline.Line
}

// For returns a run's sandboxes, none of which is open yet, and has the run save what they do.
func (p Provider) For(r *stage.Run) *Sandboxes {
	s := &Sandboxes{provider: p, run: r}
	s.Route()
	r.Observe = func(observed *job.Observed) func() { return s.seen.addTo(observed, s.workspaces, s.backend) }
	return s
}

// Route chooses the backend for the job's profile.
func (s *Sandboxes) Route() { s.backend = s.provider.Router.For(s.run.Profile().Sandbox) }

// Backend returns the one that the router gives this job.
func (s *Sandboxes) Backend() sandbox.Backend { return s.backend }

// HoldsShared reports whether the agent may use the shared workspace that the job names.
func (s *Sandboxes) HoldsShared() bool { return s.holdsShared }

// Reset has later sandboxes follow a policy that has been pinned anew.
func (s *Sandboxes) Reset() {
	s.StopSide()
	s.workspaces = nil
	s.seen.probes = 0
}

// Side returns where the job's checks may run side by side. It is nil on a backend whose sandboxes share their ports.
// Call it after [Sandboxes.Factory], which settles the backend.
func (s *Sandboxes) Side() *sideline.Line {
	if s.backend.Traits().Isolation == sandbox.IsolationNone {
		return nil
	}
	if s.side == nil {
		s.side = sideline.New(s.provider.Cores, s.run.Job.SideWorkspaces()...)
	}
	return s.side
}

// StopSide ends all that runs there.
func (s *Sandboxes) StopSide() { s.side.Stop() }

// Factory returns what opens the job's sandboxes.
func (s *Sandboxes) Factory(ctx context.Context) (*workspace.Factory, error) {
	if s.workspaces == nil {
		first, err := s.run.RepoOf(ctx, s.run.Job.Work[0])
		if err != nil {
			return nil, err
		}
		declaration, err := s.workspaceSpec(ctx)
		if err != nil {
			return nil, err
		}
		by := s.run.Signature(ctx)
		needs := s.run.Profile().Sandbox
		needs.Image = cmp.Or(first.Policy.Image, needs.Image)
		s.backend = s.provider.Router.For(needs)
		config := workspace.Config{
			Backend: s.backend, Proxy: s.provider.Proxy, Limits: s.run.Limits.Sandbox, Gates: first.Policy.Gates,
			Redactor: s.run.Redactor, Log: s.run.Log, OnEgress: s.seen.decide, Toolchains: s.provider.Toolchains,
			Declaration: declaration, SetupWorkspace: s.run.Job.Workspace + job.SetupSuffix, OnNoSpace: s.run.Disk.NoteNoSpace,
			GitName: by.Name, GitEmail: by.Email, ShellTimeout: s.run.Limits.CommandTime,
			MaxLogBytes: int(s.run.Limits.CommandOutput), MaxReportBytes: s.run.Limits.ReportBytes, MaxPackBytes: s.run.MaxPackBytes(),
		}
		if s.provider.Disk.HasSpaceForSpares() {
			config.Spares = s.provider.Spares
		}
		if err := s.grantSecrets(ctx, &config); err != nil {
			return nil, err
		}
		if err := s.giveCaches(&config); err != nil {
			return nil, err
		}
		if s.workspaces, err = workspace.NewFactory(config); err != nil {
			return nil, err
		}
	}
	return s.workspaces, s.workspaces.Grant(s.run.Job.Hosts()...)
}

// giveCaches gives the job's workspaces the caches of all jobs, and their own, which go with the job's scratch folder.
func (s *Sandboxes) giveCaches(config *workspace.Config) error {
	if s.backend.Traits().Isolation == sandbox.IsolationNone {
		return nil // each workspace is at another path there, which a set-up writes into what it makes
	}
	own, err := blob.OpenDisk(filepath.Join(s.run.Scratch, "set-ups"))
	if err != nil {
		return fmt.Errorf("open the folder for the job's set-ups: %w", err)
	}
	config.Caches = s.provider.Caches
	config.OwnCaches = workspace.NewCaches(own)
	config.AnyCommitsCaches = s.run.Job.Backtest != nil && s.run.Job.Backtest.AnyCaches
	return nil
}

// Evict ends the sandboxes that a stalled server, or a failed node, has left in the job's workspaces. The operator's
// own workspace is not among them, since another job may have it.
func (s *Sandboxes) Evict(ctx context.Context) {
	ids := append(s.run.Job.Throwaways(), s.run.Job.Workspace)
	if s.holdsShared {
		ids = append(ids, s.run.Job.Shared)
	}
	for _, id := range ids {
		if err := sandbox.Evict(ctx, s.backend, id); err != nil {
			s.run.Logf("could not end an earlier sandbox: %v", err)
		}
	}
}

// FreeDisk gives up the job's own workspaces while the disk is full. Its saved work rebuilds them, and a job that has
// filled the disk itself would otherwise hold up all others for good.
func (s *Sandboxes) FreeDisk(ctx context.Context) {
	if !s.provider.Disk.IsFull() {
		return
	}
	for _, id := range append(s.run.Job.Throwaways(), s.run.Job.Workspace) {
		if err := s.backend.Remove(ctx, id); err != nil {
			s.run.Logf("could not remove a workspace: %v", err)
		}
	}
}
