package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/capped"
)

// launch is one start-to-exit run of the program's process.
type launch struct {
	*run
	resumed bool
	system  string
	prompt  message
	// told becomes the state's Told once the model has answered the prompt.
	told map[string]string
	// url is Errand's address in the sandbox, and key is the placeholder that opens it for this launch.
	url, key string
	// stop ends the process. The first cause counts.
	stop  context.CancelCauseFunc
	files *conversationFiles
	// output is the end of what the program has said about its own troubles.
	output capped.Tail

	// turning is held during beforeTurn, since a program's sub-agents may ask the model at once. busy is held for every
	// use of the session, which is not safe for concurrent use, and guards the state and the outcome.
	turning, busy sync.Mutex
	outcome       *agent.Outcome

	sessionID atomic.Pointer[string]
	// requested is set once the program has asked the model, and answered once the model has replied.
	requested, answered atomic.Bool
}

// launch runs the program once, and saves what it did. With no outcome and no error, it ended in good order without
// calling a tool that stops it.
func (r *run) launch(ctx context.Context, note string) (*launch, error) {
	l := &launch{run: r, key: "errand-placeholder-" + rand.Text(), resumed: r.state.Session != "" && len(r.state.Files) > 0}
	l.output.Max = tailBytes
	l.sessionID.Store(new(""))
	if l.resumed {
		l.sessionID.Store(new(r.state.Session))
	}
	l.files = &conversationFiles{sandbox: r.Sandbox, folders: r.folders}
	if err := l.compose(note); err != nil {
		return nil, err
	}
	if err := l.files.restore(ctx, r.state.Files); err != nil {
		return nil, fmt.Errorf("restore the conversation of %s: %w", r.Name, err)
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	l.stop = stop
	closePort, err := l.openPort(running)
	if err != nil {
		return nil, err
	}
	ended := r.run(running, l)
	stopped := context.Cause(running)
	stop(nil)
	closePort()

	if ctx.Err() != nil && !errors.Is(context.Cause(ctx), agent.ErrStopped) {
		return nil, context.Cause(ctx) // the server is stopping: the next launch starts from the last save
	}
	l.busy.Lock()
	defer l.busy.Unlock()
	saveCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTime)
	defer cancel()
	if err := l.store(saveCtx); err != nil {
		return nil, errors.Join(context.Cause(ctx), err)
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case l.outcome != nil:
		return l, nil
	case stopped != nil:
		return l, stopped
	}
	if _, own := errors.AsType[*Error](ended); ended != nil && !own {
		return l, ended
	}
	// Some programs end in good order after the model has failed them, so what the gateway saw comes first.
	return l, cmp.Or(r.pace.lastFailure(), ended)
}

// beforeTurn is called when the program is about to ask the model. It saves the work so far. If it returns false, the
// program is being stopped and must get no reply.
func (l *launch) beforeTurn(ctx context.Context) bool {
	l.turning.Lock()
	defer l.turning.Unlock()
	l.requested.Store(true)
	// A tool of Errand's may still be running for another of the program's agents. Nothing is saved now, in that case:
	// that agent will ask the model again when the tool returns.
	if !l.answered.Load() || ctx.Err() != nil || !l.busy.TryLock() {
		return ctx.Err() == nil
	}
	defer l.busy.Unlock()
	if err := l.checkpoint(ctx); err != nil {
		l.stop(err)
	}
	return ctx.Err() == nil
}

// checkpoint returns why the program must stop, if it must.
func (l *launch) checkpoint(ctx context.Context) error {
	if err := l.files.settle(ctx); err != nil {
		return err
	}
	if l.outcome != nil {
		return errOutcome
	}
	if inputs, err := l.newInputs(ctx); err != nil {
		return err
	} else if len(inputs) > 0 {
		return errNewInput
	}
	return l.store(ctx)
}

// store saves the program's conversation together with the files. Until the model has answered there is nothing to
// keep: the next launch starts from the same conversation, with the same prompt.
func (l *launch) store(ctx context.Context) error {
	if !l.answered.Load() {
		return nil
	}
	files, err := l.files.read(ctx)
	if errors.Is(err, errTooLarge) {
		l.journal.logf("The conversation of %s is too large to keep. A later launch will be told what was said.", l.Name)
	} else if err != nil {
		return fmt.Errorf("read the conversation of %s: %w", l.Name, err)
	}
	s := l.state
	s.Session = *l.sessionID.Load()
	s.Files = files
	s.Told = l.told
	s.Unheard = nil
	s.Outcome = l.outcome
	s.Working = l.outcome == nil
	return l.save(ctx, true)
}

// heard notes that the model has answered, so the prompt is part of the program's conversation.
func (l *launch) heard() { l.answered.Store(true) }

// chooseSessionID is for a program that lets Errand name a new conversation.
func (l *launch) chooseSessionID() string {
	if !l.resumed {
		l.sessionID.Store(new(uuid.NewString()))
	}
	return *l.sessionID.Load()
}

// start runs the program with further arguments, and with its adapter's variables over the operator's.
func (l *launch) start(ctx context.Context, command sandbox.Command) error {
	command.Args = slices.Concat(l.Program.Run, command.Args)
	command.Env = append(l.operatorEnv(), command.Env...)
	command.Stderr = &l.output
	result, err := l.Sandbox.Run(ctx, command)
	switch {
	case err != nil || result.ExitCode == 0:
		return err
	case result.Limit != "":
		return &sandbox.Error{Code: sandbox.CodeLimit, Op: "run " + l.Name, Limit: result.Limit}
	}
	return l.failure(fmt.Sprintf("The program %s ended with exit code %d.", l.Program.Run[0], result.ExitCode))
}

func (l *launch) failure(what string) *Error {
	output := lastWords(&l.output)
	if output != "" {
		l.journal.logf("%s", output)
	}
	return &Error{What: what, Advice: "The operator should read the job's log, and run `errand doctor`.", Output: output}
}

// operatorEnv returns the profile's variables, which may refer to those that say where Errand is.
func (l *launch) operatorEnv() []string {
	env := []string{"ERRAND_GATEWAY_URL=" + l.url, keyVariable + "=" + l.key, "ERRAND_MODEL=" + l.modelName()}
	var references []string
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		references = append(references, "${"+name+"}", value)
	}
	expand := strings.NewReplacer(references...)
	for _, name := range slices.Sorted(maps.Keys(l.Program.Env)) {
		env = append(env, name+"="+expand.Replace(l.Program.Env[name]))
	}
	return env
}

func (r *run) modelName() string {
	if r.Subscription != nil {
		return r.Program.Model
	}
	return r.session.Model.Name()
}
