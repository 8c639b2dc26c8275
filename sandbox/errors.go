package sandbox

import (
	"errors"
	"fmt"
	"slices"
)

// Code classifies an Error.
type Code string

// The codes of Error.
const (
	CodeBroken      Code = "broken stream"        // the guest died or broke the protocol; open a new sandbox
	CodeClosed      Code = "closed"               // the sandbox was closed
	CodeUnavailable Code = "unavailable"          // the backend cannot start sandboxes; the message has the fix
	CodeUnsupported Code = "unsupported"          // the backend cannot do or enforce what was asked
	CodeIsolation   Code = "too little isolation" // the backend is below min_isolation
	CodeEgress      Code = "egress not enforced"  // the backend does not enforce the mode
	CodeInvalid     Code = "invalid"              // a bad argument, or the wrong kind of file
	CodeBusy        Code = "busy"                 // another sandbox has the workspace
	CodeNoWorkspace Code = "no such workspace"    // Spec.MustExist was not met
	CodeNoProgram   Code = "program not found"    // a command's program is missing or cannot be executed
	CodeNotFound    Code = "not found"            // a file or folder is missing
	CodeOutside     Code = "outside"              // a path or a link leads out of Root and Home
	CodeTooLarge    Code = "too large"            // a file or a listing is over the caller's cap
	CodeLimit       Code = "limit reached"        // see Error.Limit
	CodeFailed      Code = "failed"               // any other failure of one operation; the sandbox still works
)

// Error is a failure of a sandbox or a backend. A command that exits non-zero is not one.
type Error struct {
	Code Code
	Op   string
	// Retryable says that the same request may work later or in a new sandbox.
	Retryable bool
	// Limit is set with CodeLimit.
	Limit Resource
	// Err is the detail. It may quote text from inside the sandbox.
	Err error
}

// Errorf makes an Error, retryable if its code is.
func Errorf(code Code, op, format string, args ...any) *Error {
	return &Error{Code: code, Op: op, Retryable: code == CodeBroken || code == CodeBusy, Err: fmt.Errorf(format, args...)}
}

func (e *Error) Error() string {
	text := fmt.Sprintf("sandbox: %s: %s", e.Op, e.Code)
	if e.Limit != "" {
		text += " (" + string(e.Limit) + ")"
	}
	if e.Err != nil {
		text += ": " + e.Err.Error()
	}
	return text
}

// Refusal reports whether the operator has to change something. The message then says what.
func (e *Error) Refusal() bool {
	return !e.Retryable && slices.Contains([]Code{CodeUnavailable, CodeUnsupported, CodeIsolation, CodeEgress}, e.Code)
}

func (e *Error) Unwrap() error { return e.Err }

// Typed gives CodeFailed to an error that has no code.
func Typed(op string, err error) error {
	if err == nil || CodeOf(err) != "" {
		return err
	}
	return &Error{Code: CodeFailed, Op: op, Err: err}
}

// Unreachable is the error of a backend whose platform does not answer just now.
func Unreachable(op, format string, args ...any) *Error {
	failure := Errorf(CodeUnavailable, op, format, args...)
	failure.Retryable = true
	return failure
}

// Busy is the error for a workspace that another sandbox is using.
func Busy(workspace string) error {
	return Errorf(CodeBusy, "lock", "a sandbox is using the workspace %s", workspace)
}

// NoWorkspace is the error for a workspace that does not meet Spec.MustExist.
func NoWorkspace(workspace string) error {
	return Errorf(CodeNoWorkspace, "start", "%s does not exist, and may not be created", workspace)
}

// OutOfMemory is the error for a sandbox that was ended as a whole at its limit on memory.
func OutOfMemory() error {
	return &Error{Code: CodeLimit, Op: "run", Limit: Memory, Err: errors.New("the sandbox ran out of memory and was ended")}
}

// CodeOf returns the code of the Error in err's chain, or "" if there is none.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}

// IsCode reports whether err is an Error with the code.
func IsCode(err error, code Code) bool { return err != nil && CodeOf(err) == code }
