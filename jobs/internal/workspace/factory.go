// Package workspace makes a sandbox ready for a repository: its worktree, set-up, services and egress.
//
// A job has one [Factory], which opens workspaces of two kinds. A check gets a [Workspace]: always new, set up at the
// very commit under test, and able to run nothing but the policy's commands. The agent gets an [Agent], which adds the
// shell, the file tools and a browser. Its files outlast the sandbox, and it starts on first use if that is known to work.
//
// Three things make a start quick, and none may change a result. [Caches] keep what set-up wrote, which is reused only
// for the same commit, recipe and toolchain, and the package managers' downloads, which pass to later commits. Other
// jobs are given only what the base's own code made. [Spares] keep worktrees of large repositories checked out.
// [Snapshots] bring back what a checkpoint does not hold. Trouble with a cache or a spare costs only time.
//
// What a command does, however bad, is a [Result]. An error means that the context ended or the sandbox itself failed.
package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/errand-bot/errand/jobs/internal/secret/redact"
	"github.com/errand-bot/errand/jobs/internal/toolstore"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

// Proxy is the part of an [egress.Proxy] that a workspace uses.
type Proxy interface {
	Attach(context.Context, egress.Sandbox, egress.Declaration, func(egress.Decision)) (env []string, detach func(), err error)
	Verify(context.Context, egress.Sandbox) error
}

// Config is what all the workspaces of one job share. Backend and Proxy are required; zero limits have defaults.
type Config struct {
	Backend sandbox.Backend
	Proxy   Proxy
	Limits  sandbox.Limits
	Gates   policy.Gates
	// Secrets are the values that the operator granted, by name. A command gets only those that it requires.
	Secrets      map[string]string
	AgentSecrets []AgentSecret
	Redactor     *redact.Redactor
	// Log receives redacted output as it comes, one write at a time.
	Log io.Writer
	// OnEgress is told of each decision of the proxy, with "agent", "setup" or a command's name. It may be called
	// concurrently.
	OnEgress func(purpose string, decision egress.Decision)
	// OnNoSpace is told of a command, other than the agent's own, that failed and says that the disk was full.
	OnNoSpace func()
	// Declaration is what the operator declared of every workspace.
	Declaration Declaration
	// Toolchains, if set, is the store of all jobs. Without it only the sandbox's own are used. Replayed are those of a
	// proof, which come before what the policy asks for.
	Toolchains *toolstore.Store
	Replayed   []proof.Toolchain
	// Caches, if set, keeps what the code of a base made, for all jobs: set-ups, downloads and build caches.
	Caches *Caches
	// OwnCaches, if set, keeps the set-ups that no other job may be given. The caller deletes it after the job.
	OwnCaches *Caches
	// AnyCommitsCaches also takes the downloads and build caches of a commit that is not in the base's history.
	AnyCommitsCaches bool
	// Spares, if set, keeps worktrees of large repositories ready.
	Spares *Spares
	// SetupWorkspace is where the tools and a first set-up are tried. By default it is named after the agent's.
	SetupWorkspace string
	// GitName and GitEmail are the identity with which the agent commits.
	GitName, GitEmail string

	ShellTimeout   time.Duration // 10 minutes
	ServiceTimeout time.Duration // for a service to be ready: 2 minutes
	MaxLogBytes    int           // of one command: 10 MiB
	MaxReportBytes int64         // of one command: 50 MB
	// MaxArtifactBytes bounds all the artifacts of one command: 50 MB.
	MaxArtifactBytes int64
	MaxPackBytes     int64 // of one capture: 100 MB
	MaxCacheBytes    int64 // before compression: 2 GiB
}

// Factory opens the workspaces of one job, and remembers what the proof must say of them. It is safe for concurrent use.
type Factory struct {
	*jobState
	log io.Writer
}

// jobState is all of a factory but its log, which a workspace may have for itself.
type jobState struct {
	config Config

	mu      sync.Mutex
	granted []string
	record  Record

	declaredDigest func() string
	spares         spareSource
	// memo has what need be found out only once for a job.
	memo sync.Map
	// failedSetUps has the error of each set-up that has failed, by [Checkout.circumstances].
	failedSetUps sync.Map
	// kits has the toolchains for each list of wants, so that all the job's sandboxes get the same.
	choosing sync.Mutex
	kits     map[string]*toolstore.Kit
}

// Record is what a factory has seen of its workspaces.
type Record struct {
	// Held is how the latest sandbox was contained.
	Held sandbox.Held
	// EgressVerified and EgressUnverified count the sandboxes in which the egress probe passed and failed.
	EgressVerified, EgressUnverified int
	// Secrets names those that were handed to a command.
	Secrets []string
	// PrivateRegistry is set once one was reached, or its downloads came with the warm caches.
	PrivateRegistry bool
	// Substitutes has a sentence for each toolchain that could not be had as it was wanted.
	Substitutes []string
	// Used sums up the commands that have ended.
	Used sandbox.Usage
}

// NewFactory returns the factory for one job.
func NewFactory(config Config) (*Factory, error) {
	if config.Backend == nil || config.Proxy == nil {
		return nil, errors.New("a workspace needs a sandbox backend and an egress proxy")
	}
	config.ShellTimeout = cmp.Or(config.ShellTimeout, 10*time.Minute)
	config.ServiceTimeout = cmp.Or(config.ServiceTimeout, 2*time.Minute)
	config.MaxLogBytes = cmp.Or(config.MaxLogBytes, 10<<20)
	config.MaxReportBytes = cmp.Or(config.MaxReportBytes, 50_000_000)
	config.MaxArtifactBytes = cmp.Or(config.MaxArtifactBytes, 50_000_000)
	config.MaxCacheBytes = cmp.Or(config.MaxCacheBytes, 2<<30)
	if config.Redactor == nil {
		config.Redactor = redact.New()
	}
	if config.Toolchains == nil {
		config.Toolchains = toolstore.New(toolstore.Config{})
	}
	if config.Log == nil {
		config.Log = io.Discard
	}
	config.Redactor.Add(slices.Collect(maps.Values(config.Secrets))...)
	f := &Factory{&jobState{config: config, declaredDigest: sync.OnceValue(config.Declaration.digest)}, &serialWriter{w: config.Log}}
	f.kits = map[string]*toolstore.Kit{}
	f.spares = noSpares{config.Backend}
	if lender := sandbox.LenderOf(config.Backend); lender != nil {
		f.spares = &lending{lender: lender}
	}
	return f, nil
}

// Grant adds hosts to the egress of the agent's shell and of set-up, in open workspaces too. The caller has held them
// against the operator's ceiling.
func (f *Factory) Grant(hosts ...string) error {
	if _, err := egress.Allow(hosts...); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.granted = append(f.granted, hosts...)
	return nil
}

func (f *Factory) withGrants(declared egress.Declaration) egress.Declaration {
	f.mu.Lock()
	defer f.mu.Unlock()
	wider, _ := declared.With(f.granted...) // Grant has refused what is no host
	return wider
}

// once returns what find gave the first time that it succeeded under the key.
func (f *Factory) once(key string, find func() (string, error)) (string, error) {
	if known, ok := f.memo.Load(key); ok {
		return known.(string), nil
	}
	found, err := find()
	if err == nil {
		f.memo.Store(key, found)
	}
	return found, err
}

func (f *Factory) grantedHosts() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(f.granted)))
}

// Record returns what the factory has seen so far.
func (f *Factory) Record() Record {
	f.mu.Lock()
	defer f.mu.Unlock()
	record := f.record
	record.Secrets = slices.Compact(slices.Sorted(slices.Values(record.Secrets)))
	return record
}

func (f *Factory) note(change func(*Record)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.record)
}

// Remove deletes a workspace that is not open.
func (f *Factory) Remove(ctx context.Context, id string) error {
	return f.config.Backend.Remove(ctx, id)
}

// Settle returns once nothing is left of the workspaces that were released.
func (f *Factory) Settle() error { return f.spares.settle() }

// say writes a line of Errand's own to the job log.
func (f *Factory) say(format string, args ...any) {
	fmt.Fprintln(f.log, f.config.Redactor.String(fmt.Sprintf(format, args...)))
}

// serialWriter lets commands and services share a log. Trouble with the log never stops them.
type serialWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (s *serialWriter) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, _ = s.w.Write(p)
	return len(p), nil
}
