package workspace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

// execution is one run of a command.
type execution struct {
	checkout *Checkout
	// purpose is what its egress is for: see [Config.OnEgress].
	purpose string
	command policy.Command
	// asAgent is set for the agent's own script, which gets the agent's secrets, and whose words are not believed.
	asAgent bool

	env    []string
	files  *expectedFiles
	log    *output
	result Result
	// fallback is set once a built-in entry has asked for its steps to be run otherwise.
	fallback *ecosystem.Fallback
}

func (e *execution) run(ctx context.Context, plan []policy.Invocation) (_ Result, err error) {
	w, f := e.checkout.workspace, e.checkout.workspace.factory
	if e.files, err = e.checkout.expectFiles(ctx, e.command); err != nil {
		return Result{}, err
	}
	route, err := w.openRoute(ctx, e.purpose, e.command.Egress)
	if err != nil {
		return Result{}, err
	}
	defer route.close()

	e.env = append(f.environment(slices.Concat(w.kit.Env(), route.env), e.command.Env), f.handOver(e.command.Requires.Secrets)...)
	if e.asAgent {
		e.env = append(e.env, w.agentSecrets()...)
	}
	e.log = cmp.Or(e.log, newOutput(f.log, f.config.MaxLogBytes))
	e.result.Status = Ran
	for _, invocation := range plan {
		if err = e.stepOrFallback(ctx, invocation); err != nil || e.result.Status != Ran {
			break
		}
	}
	e.result.Log, e.result.Truncated = e.log.finish()
	if err != nil {
		return Result{}, err
	}
	if !e.asAgent {
		f.reportNoSpace(e.result)
	}
	e.result.Blocked = route.close()
	f.say("# %s: %s (%s)", e.command.Name, e.result.ending(), e.result.Duration.Round(time.Millisecond))
	if err := e.files.collect(ctx, &e.result); err != nil {
		return Result{}, err
	}
	w.restoreRootInReports(&e.result)
	return e.result, nil
}

func (e *execution) step(ctx context.Context, invocation policy.Invocation) error {
	c, f, result := e.checkout, e.checkout.workspace.factory, &e.result
	reportFile := e.files.reportFile(invocation.Args)
	if err := e.files.clearReport(ctx, reportFile); err != nil {
		return err
	}
	f.say("$ %.2000s", strings.Join(invocation.Args, " "))

	process := sandbox.Command{Args: invocation.Args, Dir: path.Join(c.Dir(), e.command.Dir), Env: e.env}
	if e.command.Launcher != "" {
		const launcher = sandbox.Home + "/.errand-launcher"
		if err := c.workspace.box.WriteFile(ctx, launcher, []byte(e.command.Launcher)); err != nil {
			return e.notStarted(invocation, err)
		}
		process.Args = append([]string{"sh", launcher}, process.Args...)
	}
	if e.command.Timeout > 0 {
		process.Timeout = max(e.command.Timeout-result.Duration, time.Millisecond)
	}
	stdout, stderr := f.config.Redactor.Writer(e.log), f.config.Redactor.Writer(e.log)
	process.Stdout = stdout
	process.Stderr = stdout
	streamed := e.command.Report != "" && reportFile == ""
	stream := reportBuffer{room: e.files.reportBytesLeft}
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
