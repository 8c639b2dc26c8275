package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

// Options vary one run of a catalog command.
type Options struct {
	// Paths are substituted once they are found to be listed files of the checkout. They may come from the agent.
	Paths []string
	// Args replaces the command's argument list, and ExtraArgs follows it. Neither is checked or substituted, so they
	// are for the checks alone.
	Args, ExtraArgs []string

	asAgent bool
}

// Run runs a command of the checkout's policy, or a copy of one that the checks have adjusted.
//
// Reports and writes left from before are removed first. In the agent's workspace those that are part of its work stay,
// and count only if the command writes them again.
func (c *Checkout) Run(ctx context.Context, command policy.Command, options Options) (Result, error) {
	if err := c.workspace.Start(ctx); err != nil {
		return Result{}, err
	}
	if len(command.Requires.Secrets) > 0 {
		// What it fetched with a secret must not reach the agent through a cache.
		c.workspace.onlyBase.Store(false)
	}
	return c.run(ctx, command.Name, command, options)
}

// maxInlineScript is well under the kernel's limit for one argument.
const maxInlineScript = 100 << 10

// Shell runs the agent's script in /workspace, with the agent's egress and the hosts granted since.
func (w *Workspace) Shell(ctx context.Context, script string) (Result, error) {
	w.onlyBase.Store(false)
	for _, c := range w.checkouts {
		if !c.source.Policy.Agent.Shell {
			return w.refuse("shell", "the shell is turned off; use the catalog and the file tools"), nil
		}
	}
	if strings.Contains(script, "\x00") {
		return w.refuse("shell", "a script cannot hold a NUL byte"), nil
	}
	declared, err := w.agentEgress()
	if err != nil {
		return Result{}, err
	}
	if err := w.Start(ctx); err != nil {
		return Result{}, err
	}
	args := []string{"bash", "-c", script}
	if _, err := w.box.LookPath(ctx, "bash"); sandbox.IsCode(err, sandbox.CodeNoProgram) {
		args[0] = "sh"
	}
	if len(script) > maxInlineScript {
		args = []string{args[0], stateDir + "/scripts/" + digest(script)}
		if err := w.box.WriteFile(ctx, args[1], []byte(script)); err != nil {
			return Result{}, err
		}
	}
	command := policy.Command{Name: "shell", Run: args, Egress: declared, Timeout: w.factory.config.ShellTimeout}
	return w.run(ctx, "agent", command, Options{Args: args, asAgent: true})
}

func (w *Workspace) refuse(name, reason string) Result {
	var result Result
	result.stop(Refused, "%s", reason)
	w.factory.say("Refused %s: %s", name, reason)
	return result
}

func (c *Checkout) run(ctx context.Context, purpose string, command policy.Command, options Options) (Result, error) {
	w, f := c.workspace, c.workspace.factory
	if reason := w.unmet(command); reason != "" {
		return w.refuse(command.Name, reason), nil
	}
	plan, err := c.plan(ctx, command, options)
	if errors.Is(err, policy.ErrRefused) {
		return w.refuse(command.Name, err.Error()), nil
	} else if err != nil {
		return Result{}, err
	}
	files, err := c.expectFiles(ctx, command)
	if err != nil {
		return Result{}, err
	}
	route, err := w.openRoute(ctx, purpose, command.Egress)
	if err != nil {
		return Result{}, err
	}
	defer route.close()

	e := execution{
		checkout: c, command: command, files: files, log: newOutput(f.log, f.config.MaxLogBytes),
		env:    append(f.environment(route.env, command.Env), f.handOver(command.Requires.Secrets)...),
		result: Result{Status: Ran},
	}
	if options.asAgent {
		e.env = append(e.env, w.agentSecrets()...)
	}
	for _, invocation := range plan {
		if err = e.stepOrFallback(ctx, invocation); err != nil || e.result.Status != Ran {
			break
		}
	}
	e.result.Log, e.result.Truncated = e.log.finish()
	if err != nil {
		return Result{}, err
	}
	if !options.asAgent {
		f.reportNoSpace(e.result)
	}
	e.result.Blocked = route.close()
	f.say("# %s: %s (%s)", command.Name, e.result.ending(), e.result.Duration.Round(time.Millisecond))
	if err := files.collect(ctx, &e.result); err != nil {
		return Result{}, err
	}
	w.unmovePaths(&e.result)
	return e.result, nil
}

// unmet says why a command's requirements do not hold, if they do not.
func (w *Workspace) unmet(command policy.Command) string {
	gates := w.factory.config.Gates
	gates.RequireVerifiedEgress = w.egressVerified
	gates.DeleteAfterRun = gates.DeleteAfterRun && !w.shared
	if off := gates.Unmet(command); len(off) > 0 {
		return fmt.Sprintf("it requires the gate %s, which is off", off[0])
	}
	for _, name := range command.Requires.Secrets {
		if w.factory.config.Secrets[name] == "" {
			return fmt.Sprintf("it requires the secret %s, which the operator has not granted", name)
		}
	}
	return ""
}

func (f *Factory) handOver(secrets []string) (env []string) {
	for _, name := range secrets {
		f.config.Redactor.Add(f.config.Secrets[name])
		env = append(env, name+"="+f.config.Secrets[name])
	}
	f.note(func(r *Record) { r.Secrets = append(r.Secrets, secrets...) })
	return env
}

func (c *Checkout) plan(ctx context.Context, command policy.Command, options Options) ([]policy.Invocation, error) {
	if options.Args != nil {
		// Planning a command with no placeholders still checks what it reads.
		command.Run = nil
		command.Steps = nil
		options.Paths = nil
	}
	id := policy.Workspace{Lstat: func(name string) (fs.FileMode, error) {
		info, err := c.workspace.box.Stat(ctx, path.Join(c.Dir(), name))
		if err != nil && !isFatal(err) {
			err = fs.ErrNotExist
		}
		return info.Mode, err
	}}
	if command.TakesPaths() || len(command.Reads) > 0 {
		var err error
		if id.Files, err = c.tree.Files(ctx); err != nil {
			return nil, err
		}
	}
	plan, err := command.Plan(options.Paths, id)
	for i := range plan {
		plan[i].Args = slices.Concat(plan[i].Args, options.Args, options.ExtraArgs)
	}
	return plan, err
}

// environment returns a command's variables: the defaults, then the manifest's, then its route's, then its own.
func (f *Factory) environment(route []string, own map[string]string) []string {
	values := map[string]string{"CI": "true", "GIT_TERMINAL_PROMPT": "0"}
	maps.Copy(values, known.Env)
	for _, pair := range slices.Concat(f.config.Declaration.Env, route) {
		if name, value, _ := strings.Cut(pair, "="); name != "PATH" { // which the guest has expanded
			values[name] = value
		}
	}
	maps.Copy(values, own)
	// Without a count, go test may answer from its cache. The repository's own flags come later and win.
	values["GOFLAGS"] = strings.TrimSpace("-count=1 " + values["GOFLAGS"])
	var env []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, name+"="+values[name])
	}
	return env
}

// execution is one run of a command.
type execution struct {
	checkout *Checkout
	command  policy.Command
	env      []string
	files    *expectedFiles
	log      *output
	result   Result
	// fallback is set once a built-in entry has asked for its steps to be run otherwise.
	fallback *ecosystem.Fallback
}

func (e *execution) step(ctx context.Context, invocation policy.Invocation) error {
	c, f, result := e.checkout, e.checkout.workspace.factory, &e.result
	reportFile := e.files.reportFile(invocation.Args)
	if err := e.files.clearReport(ctx, reportFile); err != nil {
		return err
	}
	f.say("$ %.2000s", strings.Join(invocation.Args, " "))

	process := sandbox.Command{Args: invocation.Args, Dir: path.Join(c.Dir(), e.command.Dir), Env: e.env}
	if e.command.Timeout > 0 {
		process.Timeout = max(e.command.Timeout-result.Duration, time.Millisecond)
	}
	stdout, stderr := f.config.Redactor.Writer(e.log), f.config.Redactor.Writer(e.log)
	process.Stdout = stdout
	process.Stderr = stdout
	streamed := e.command.Report != "" && reportFile == ""
	stream := reportBuffer{room: e.files.reportRoom}
	defer stream.discard()
	if streamed && invocation.Stream == policy.Stderr {
		process.Stderr = io.MultiWriter(&stream, stderr)
	} else if streamed {
		process.Stdout = io.MultiWriter(&stream, stdout)
		process.Stderr = stderr
	}
	ended, err := c.workspace.box.Run(ctx, process)
	stdout.Close()
	stderr.Close()
	f.note(func(r *Record) { r.Used = r.Used.Add(ended.Used) })

	result.Steps = append(result.Steps, Step{Label: invocation.Label, Args: invocation.Args, ExitCode: ended.ExitCode})
	result.ExitCode = cmp.Or(result.ExitCode, ended.ExitCode)
	result.Duration = result.Duration + ended.Duration
	if err != nil {
		result.Steps[len(result.Steps)-1].ExitCode = -1
		return e.notStarted(invocation, err)
	}
	if ended.TimedOut {
		result.stop(TimedOut, "it was stopped at its limit of %s", e.command.Timeout)
	} else if ended.Limit != "" {
		e.hit(ended.Limit)
	}
	if streamed {
		result.Reports = append(result.Reports, e.files.streamReport(invocation, &stream))
	} else if reportFile != "" {
		reports, err := e.files.readReports(ctx, invocation.Label, reportFile)
		result.Reports = append(result.Reports, reports...)
		return err
	}
	return nil
}

// notStarted turns a failure that is the command's own into its status, and returns any other.
func (e *execution) notStarted(invocation policy.Invocation, err error) error {
	failure, ok := errors.AsType[*sandbox.Error](err)
	switch {
	case ok && failure.Code == sandbox.CodeLimit:
		e.hit(failure.Limit)
	case isFatal(err):
		return err
	case failure.Code == sandbox.CodeNoProgram:
		e.result.missing = invocation.Args[0]
		e.result.stop(CouldNotStart, "the program %q is missing or not executable", invocation.Args[0])
	case failure.Code == sandbox.CodeNotFound:
		e.result.stop(CouldNotStart, "its folder %q is missing", e.command.Dir)
	default:
		e.checkout.workspace.factory.say("%v", err)
		e.result.stop(CouldNotStart, "the sandbox could not start it; the job log has the reason")
	}
	return nil
}

func (e *execution) hit(limit sandbox.Resource) {
	e.result.Limit = limit
	e.result.stop(HitLimit, "the sandbox reached its %s limit", limit)
}
