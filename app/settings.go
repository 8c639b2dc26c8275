package app

import (
	"fmt"
	"maps"
	"slices"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

func jobSettings(cfg *config.Config, secrets *secretReader) (settings.Settings, error) {
	ceiling, err := Ceiling(cfg)
	if err != nil {
		return settings.Settings{}, err
	}
	s := settings.Settings{
		Version: Version(), Ceiling: ceiling, Limits: limits(cfg.Limits), AlwaysApprove: cfg.Publish == config.PublishApprove,
		Attach: cfg.Sandbox.Workspace, OutsiderAutomations: cfg.OutsiderAutomations, Secrets: map[string]settings.Credential{},
	}
	for name, secret := range cfg.Secrets {
		if s.Secrets[name], err = secrets.read(secret.Source); err != nil {
			return s, fmt.Errorf("the secret %s: %w", name, err)
		}
	}
	return s, nil
}

// Ceiling returns the most that each repository may ask for.
func Ceiling(cfg *config.Config) (func(repository string) policy.Ceiling, error) {
	reach := egress.Declaration{Mode: egress.Mode(cfg.Egress.MaxMode)}
	if reach.Mode == egress.Allowlist {
		hosts := cfg.Egress.Hosts
		if cfg.Egress.BuiltinHosts {
			hosts = slices.Concat(hosts, jobs.Ecosystems().BuiltinHosts())
		}
		var err error
		if reach, err = egress.Allow(hosts...); err != nil {
			return nil, fmt.Errorf("%s: egress: %w", cfg.File, err)
		}
		reach = reach.WithPresets(cfg.Egress.Presets...)
	}
	if err := checkProfileEgress(cfg, reach); err != nil {
		return nil, err
	}
	return func(repository string) policy.Ceiling {
		return policy.Ceiling{
			Egress: reach, CommandTimeout: cfg.Limits.CheckTime, FileBytes: int64(cfg.Limits.ConfigSize),
			QuestionTimeout: cfg.Limits.QuestionTimeout, MaxQuestionTimeout: cfg.Limits.MaxQuestionTimeout,
			Gates: cfg.Gates, Shell: cfg.Shell, Secrets: cfg.SecretsFor(repository),
			ProtectedPaths: cfg.ProtectedPaths, AllowedPaths: cfg.AllowedPaths,
			Images: slices.Sorted(maps.Keys(cfg.Sandbox.Images)),
		}
	}, nil
}

func limits(l config.Limits) settings.Limits {
	usd := func(amount config.USD) model.Money { return model.USD(float64(amount)) }
	return settings.Limits{
		Model: model.Limits{
			Job: usd(l.JobUSD), Thread: usd(l.ThreadUSD), Day: usd(l.DayUSD), Month: usd(l.MonthUSD),
			JobTurns: int64(l.AgentTurns), JobTokens: l.UnpricedTokens,
		},
		MaxBudget: usd(l.MaxBudgetUSD), AutomationDay: usd(l.AutomationDayUSD), AutomaticRounds: l.AutomaticRounds, RepairRounds: l.RepairRounds,
		AgentTime: l.AgentTime, CommandTime: l.CommandTime, CommandOutput: int64(l.CommandOutput), RevertTime: l.RevertTime,
		Sandbox: sandboxLimits(l), ChangeFiles: l.ChangeFiles, ChangeBytes: int64(l.ChangeSize), ReportBytes: int64(l.ReportSize),
		TotalDisk:      int64(l.TotalDisk),
		SnapshotBytes:  int64(l.SnapshotSize),
		KeepWorkspaces: l.KeepWorkspaces, KeepWork: l.KeepWork, KeepLogs: l.KeepLogs, KeepEventKeys: l.KeepEventKeys,
	}
}

func sandboxLimits(l config.Limits) sandbox.Limits {
	return sandbox.Limits{
		MemoryBytes: int64(l.SandboxMemory), Processes: l.SandboxProcesses, CPUs: l.SandboxCPUs, DiskBytes: int64(l.SandboxDisk),
	}
}
