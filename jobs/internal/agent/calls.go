package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const maxBenchFailures = 3

// ErrStopped, as the cause of a context's end, means that the run was stopped on purpose and keeps its files as they
// are. After any other cause the next run makes the unfinished calls again.
var ErrStopped = errors.New("the agent was stopped")

// malformedError is a call that names no tool on offer, or whose arguments do not fit.
type malformedError string

func (e malformedError) Error() string { return string(e) }

func refusef(format string, args ...any) error { return &RefusedError{fmt.Sprintf(format, args...)} }

// runCalls carries out the pending calls of the last reply and saves their results. Calls that stop the agent go last,
// so that the files are complete by then.
func (r *run) runCalls(ctx context.Context) (Outcome, error) {
	var working, stopping []*call
	for _, c := range r.state.pending() {
		if r.tool(c.Name).stop != nil {
			stopping = append(stopping, c)
		} else {
			working = append(working, c)
		}
	}
	var changed, understood bool
	for _, c := range append(working, stopping...) {
		r.logf("▶ %s %s", c.Name, clip(c.Args, 2000))
		writes := r.tool(c.Name).writes
		result, err := r.runCall(ctx, c)
		if _, malformed := errors.AsType[malformedError](err); !malformed {
			understood, changed = true, changed || writes
		}
		if pause, ok := errors.AsType[*PauseError](err); ok {
			r.logf("Paused: %s", pause.Reason)
			if err := r.save(ctx, changed); err != nil {
				return nil, err
			}
			return Paused{pause.Reason}, nil
		}
		if err != nil {
			c.IsError = true
			if errors.Is(context.Cause(ctx), ErrStopped) {
				return nil, cmp.Or(r.abandonCalls(ctx, c), context.Cause(ctx))
			}
			if result, err = r.explain(ctx, err); err != nil {
				return nil, fmt.Errorf("run the tool %s: %w", c.Name, err)
			}
		}
		if c.Result = result; c.IsError {
			r.logf("%s", result)
		} else if result != "" {
			r.logTold("%s", result)
		}
	}
	if understood {
		r.state.Malformed = 0
	} else {
		r.state.Malformed++
	}
	stuck := r.state.Outcome == nil && r.watchForCircles()
	switch err := r.save(ctx, changed); {
	case err != nil:
		return nil, err
	case stuck:
		return nil, &Error{Cause: CauseCircles}
	case r.state.Outcome != nil:
		return r.state.Outcome.value(), nil
	}
	return nil, nil
}

// abandonCalls answers the call that was stopped and those after it, so that a later run does not repeat them.
func (r *run) abandonCalls(ctx context.Context, stopped *call) error {
	stopped.Result = stoppedDuring
	for _, c := range r.state.pending() {
		c.Result, c.IsError = stoppedBefore, true
	}
	return r.save(ctx, true)
}

// runCall returns the call's result, which is empty if the call became the outcome.
func (r *run) runCall(ctx context.Context, c *call) (string, error) {
	t := r.tool(c.Name)
	if t.name == "" {
		return "", malformedError("There is no such tool in this job. Use the tools that are listed.")
	}
	args := []byte(cmp.Or(strings.TrimSpace(c.Args), "{}"))
	if err := t.parameters.check(args); err != nil {
		return "", err
	}
	if t.stop != nil {
		return "", r.stopWith(t, c, args)
	}
	if t.writes {
		r.state.Open = nil
	}
	result, err := t.work(ctx, r.Bench, args)
	if err == nil {
		r.benchFailures = 0
	}
	return result, err
}

func (r *run) stopWith(t tool, c *call, args []byte) error {
	if r.state.Outcome != nil {
		return refusef("Only one call in a reply can stop your work, and an earlier one has.")
	}
	if slices.ContainsFunc(r.state.Turns[len(r.state.Turns)-1].Calls, func(c call) bool { return c.IsError }) {
		return refusef("Another call in the same reply failed. Read its result first.")
	}
	outcome, err := t.stop(r, args)
	if err != nil {
		return err
	}
	c.Stopped, r.state.Outcome = true, &outcome
	r.state.Open = cmp.Or(outcome.Question, outcome.KeepWaiting)
	return nil
}

// explain turns a tool's error into words for the model, or returns it if the run cannot go on.
func (r *run) explain(ctx context.Context, err error) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if errors.Is(err, ErrBenchBroken) {
		return "", err
	}
	if malformed, ok := errors.AsType[malformedError](err); ok {
		return "Refused: " + malformed.Error(), nil
	}
	if refused, ok := errors.AsType[*RefusedError](err); ok {
		// A reason may quote a file's name, so it is kept to one short line.
		return "Refused: " + oneLine(clip(printable(refused.Reason), 1000)), nil
	}
	r.logf("The sandbox failed: %v", err)
	if r.benchFailures++; r.benchFailures >= maxBenchFailures {
		return "", fmt.Errorf("%w: %w", ErrBenchBroken, err)
	}
	return sandboxFailed, nil
}

// tool returns the zero tool for a name that is not on offer.
func (r *run) tool(name string) tool {
	if i := slices.IndexFunc(r.tools, func(t tool) bool { return t.name == name }); i >= 0 {
		return r.tools[i]
	}
	return tool{}
}

func decodeArgs[T any](args []byte) (T, error) {
	var v T
	err := json.Unmarshal(args, &v)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return v, malformedError(fmt.Sprintf("The argument %s has the wrong type. Follow the tool's schema.", mismatch.Field))
	} else if err != nil {
		return v, malformedError("The arguments do not follow the tool's schema.")
	}
	return v, nil
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
