package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

const maxWorkspaceFailures = 3

// ErrStopped, as the cause of a context's end or of a tool's error, means that the run was stopped on purpose and keeps
// its files as they are. After any other cause the next run makes the unfinished calls again.
var ErrStopped = errors.New("the agent was stopped")

// malformedError is a call that names no tool on offer, or whose arguments do not fit.
type malformedError string

func (e malformedError) Error() string { return string(e) }

func refusef(format string, args ...any) error {
	return &RefusedError{Reason: fmt.Sprintf(format, args...)}
}

// runCalls carries out the pending calls of the last reply and saves their results. Calls that stop the agent go last,
// so that the files are complete by then.
func (r *run) runCalls(ctx context.Context) (*Outcome, error) {
	var working, stopping []*call
	for _, c := range r.state.pending() {
		if r.tool(c.Name).stops {
			stopping = append(stopping, c)
		} else {
			working = append(working, c)
		}
	}
	var changed, understood bool
	ordered, ahead := append(working, stopping...), map[*call]returned{}
	for i, c := range ordered {
		r.logCall(c.Name, c.Args)
		writes := r.tool(c.Name).writes
		result, err := r.callNext(ctx, ordered[i:], ahead)
		r.noteSuccess(result, err)
		if _, malformed := errors.AsType[malformedError](err); !malformed {
			understood, changed = true, changed || writes
		}
		if err != nil {
			c.IsError = true
			if cause := cmp.Or(context.Cause(ctx), err); errors.Is(cause, ErrStopped) {
				return nil, cmp.Or(r.abandonCalls(ctx, c), cause)
			}
			if result.Text, err = r.explain(ctx, err); err != nil {
				return nil, fmt.Errorf("run the tool %s: %w", c.Name, err)
			}
		}
		if result.Outcome != nil {
			c.Stopped = true
			r.state.Outcome = result.Outcome
		}
		r.state.setReply(c, result)
		r.logReply(result, c.IsError)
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
	}
	return r.state.Outcome, nil
}

// abandonCalls answers the call that was stopped and those after it, so that a later run does not repeat them.
func (r *run) abandonCalls(ctx context.Context, stopped *call) error {
	stopped.Result = stoppedDuring
	for _, c := range r.state.pending() {
		c.Result = stoppedBefore
		c.IsError = true
	}
	return r.save(ctx, true)
}

// cannotStop says why no further call of the last reply may stop the agent, if none may.
func (r *run) cannotStop() error {
	if r.state.Outcome != nil {
		return refusef("Only one call in a reply can stop your work, and an earlier one has.")
	}
	if slices.ContainsFunc(r.state.Turns[len(r.state.Turns)-1].Calls, func(c call) bool { return c.IsError }) {
		return refusef("Another call in the same reply failed. Read its result first.")
	}
	return nil
}
