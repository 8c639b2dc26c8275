package doctor

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/version"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

const installGit = "install it with `apt-get install git` or `dnf install git`"

func checkSandbox(ctx context.Context, cfg *config.Config, report Report) {
	if _, err := exec.LookPath("git"); err != nil {
		report.fail("git", "it is not on the PATH", installGit)
	}
	// The data folder is the better place, since its file system is the one that jobs get.
	dir, err := os.MkdirTemp(cfg.DataDir, ".doctor-")
	if err != nil {
		dir, err = os.MkdirTemp("", "errand-doctor-")
	}
	var sandboxes *app.Sandboxes
	if err == nil {
		defer os.RemoveAll(dir)
		// A registry's credential has a check of its own, and its absence must not hide these.
		plain := *cfg
		plain.Egress.Registries = nil
		sandboxes, err = app.OpenSandboxes(ctx, &plain, dir, quiet)
	}
	if err != nil {
		failSandbox(err, report)
		return
	}
	for i, backend := range sandboxes.Router.Backends() {
		if err := sandbox.Try(ctx, backend, sandbox.Spec{Limits: sandboxes.Limits}, func(box *sandbox.Sandbox) error {
			checkIsolation(box.Traits(), box.Held(), report)
			checkToolchains(ctx, box, box.Traits(), report)
			checkFetching(ctx, cfg, box, box.Traits(), report)
			checkBrowser(ctx, cfg, box, report)
			if box.Traits().HoldsEgress() {
				checkProbe(ctx, sandboxes.Proxy, box, box.Traits(), report)
			}
			if i == 0 {
				checkPresets(ctx, cfg, sandboxes.Proxy, box, report)
			}
			return nil
		}); err != nil {
			failSandbox(err, report)
		} else if backend.Traits().Has(sandbox.Images) {
			checkImages(ctx, cfg, backend, report)
		}
	}
	checkEngines(ctx, cfg, sandboxes, report)
}

func failSandbox(err error, report Report) {
	for line := range strings.SplitSeq(err.Error(), "\nsandbox: ") { // the router gives all its reasons at once
		detail, fix := splitAdvice(strings.TrimPrefix(line, "sandbox: "))
		report.fail("sandbox", detail, fix)
	}
	report.skip("toolchains, egress", "they are checked from inside a sandbox", "put the sandbox right first")
}

func checkIsolation(traits sandbox.Traits, held sandbox.Held, report Report) {
	if traits.Isolation == sandbox.IsolationNone {
		report.warn("sandbox", "commands run unconfined: they can read Errand's keys and reach any host, and nothing limits them",
			"use this only to develop Errand, and set sandbox.backend to another for real work")
		return
	}
	checkLimits(traits.Name, held, report)
	report.pass("sandbox", "%s gives the isolation %s", traits.Name, traits.Isolation)
}

func checkImages(ctx context.Context, cfg *config.Config, backend sandbox.Backend, report Report) {
	for _, name := range slices.Sorted(maps.Keys(cfg.Sandbox.Images)) {
		err := sandbox.Try(ctx, backend, sandbox.Spec{Image: name}, func(box *sandbox.Sandbox) error {
			_, err := versionInside(ctx, box, "git", "--version")
			return err
		})
		report.outcome("image "+name, err, "install sh, git and tar in the image", cfg.Sandbox.Images[name]+" runs git on "+backend.Traits().Name)
	}
}

// splitAdvice parts a backend's error from the advice at its end.
func splitAdvice(text string) (detail, fix string) {
	for _, start := range []string{"On Ubuntu", "set the sysctl", "start it with", "install it with"} {
		if at := strings.Index(text, start); at > 0 {
			return strings.TrimRight(text[:at], ".: "), text[at:]
		}
	}
	if detail, fix, found := strings.Cut(text, "; "); found {
		return detail, fix
	}
	return text, "check the sandbox section of the settings; docs/sandbox.md lists what a machine needs"
}

func checkLimits(backend string, held sandbox.Held, report Report) {
	var kept, loose []string
	for _, limit := range held.Limits {
		if limit.By == sandbox.NotHeld {
			loose = append(loose, string(limit.Resource))
		} else {
			kept = append(kept, fmt.Sprintf("%s by %s", limit.Resource, limit.By))
		}
	}
	report.pass("sandbox", "%s starts, and limits %s", backend, strings.Join(kept, ", "))
	if len(loose) > 0 {
		report.warn("sandbox", "nothing limits a job's "+strings.Join(loose, " or "),
			"give Errand a cgroup of its own, as Delegate=yes does in a systemd unit")
	}
}

// runner is the part of a sandbox that runs commands.
type runner interface {
	Run(context.Context, sandbox.Command) (sandbox.Result, error)
}

func checkToolchains(ctx context.Context, box runner, traits sandbox.Traits, report Report) {
	const subject = "toolchains"
	// Only on the server's own machine does its PATH say what a sandbox should have.
	local, where := false, "in the image"
	switch {
	case traits.Has(sandbox.Images):
	case traits.Name == config.BackendAzure:
		where = "on a private disk, and name that in sandbox.azure.disk_id"
	case traits.Name == config.BackendSSH:
		where = "on the machine's PATH or in a folder named in sandbox.ssh.toolchains"
	default:
		local, where = true, "on the server's PATH or in a folder named in sandbox.toolchains"
	}
	fixGit, fixToolchain := installGit, "add the folder that holds its whole installation to sandbox.toolchains, and let every user read it"
	if !local {
		fixGit, fixToolchain = "install it "+where, "put its whole installation, readable by every user, "+where
	}
	if _, err := versionInside(ctx, box, "git", "--version"); err != nil {
		report.fail(subject, "git does not run in a sandbox: "+err.Error(), fixGit)
	}
	var working []string
	for _, preset := range jobs.Presets() {
		call := jobs.VersionCall(preset)
		program := call[0]
		printed, err := versionInside(ctx, box, call...)
		if err == nil {
			working = append(working, program+" ("+version.Line(printed)+")")
		} else if _, absent := exec.LookPath(program); local && absent == nil || !sandbox.IsCode(err, sandbox.CodeNoProgram) {
			report.warn(subject, fmt.Sprintf("%s is installed, but does not run in a sandbox: %v", program, err), fixToolchain)
		}
	}
	if len(working) == 0 {
		report.warn(subject, "no language's toolchain runs in a sandbox",
			"install what your repositories need, "+where)
		return
	}
	report.pass(subject, "%s", strings.Join(working, ", "))
}

// versionInside returns all that a program prints when it is asked for its version.
func versionInside(ctx context.Context, box runner, args ...string) (string, error) {
	var output bytes.Buffer
	result, err := box.Run(ctx, sandbox.Command{Args: args, Stdout: &output, Stderr: &output, Timeout: time.Minute})
	line, _, _ := strings.Cut(strings.TrimSpace(output.String()), "\n")
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("exit status %d: %.200s", result.ExitCode, line)
	}
	return strings.TrimSpace(output.String()), err
}

func checkProbe(ctx context.Context, proxy *egress.Proxy, box egress.Sandbox, traits sandbox.Traits, report Report) {
	if err := proxy.Verify(ctx, box); err != nil {
		fix := "check that the backend gives a sandbox no network of its own"
		switch traits.Name {
		case config.BackendBwrap:
			fix = "check that bwrap on the PATH is the system's own and no wrapper"
		case config.BackendKubernetes:
			fix = "use a network plug-in that enforces NetworkPolicy, such as Calico or Cilium"
		}
		report.fail("egress", err.Error(), fix+", and check that no firewall rule blocks the server's loopback")
		return
	}
	report.pass("egress", "a sandbox reaches an allowed host through the proxy, and nothing else")
}

// checkPresets reads the package managers' settings. It does not call the registries.
func checkPresets(ctx context.Context, cfg *config.Config, proxy *egress.Proxy, box runner, report Report) {
	for _, preset := range cfg.Egress.Presets {
		hosts, err := proxy.PresetHosts(ctx, preset)
		if err == nil {
			report.pass("egress", "the %s preset allows %s", preset, strings.Join(hosts, ", "))
		} else if _, run := versionInside(ctx, box, jobs.VersionCall(preset)...); !sandbox.IsCode(run, sandbox.CodeNoProgram) {
			report.warn("egress", err.Error(), "set that package manager up on the server, or take "+preset+" out of egress.presets")
		}
	}
}
