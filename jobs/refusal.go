package jobs

import (
	"errors"
	"fmt"
)

// Code is the sort of a refusal, for a door to turn into a status of its own.
type Code string

// The codes.
const (
	// Unauthenticated means that it is not known who is asking.
	Unauthenticated Code = "unauthenticated"
	// NotFound is also the answer for a job that the actor may not see.
	NotFound  Code = "not_found"
	Forbidden Code = "forbidden"
	Invalid   Code = "invalid"
	// Conflict means that the job's state does not allow it.
	Conflict Code = "conflict"
	// Unavailable means that GitHub could not be asked. Trying again may work.
	Unavailable Code = "unavailable"
)

// Refusal is an error whose message names the cause and the fix, and may be shown to the actor. Any other error from
// a [Door] is a fault of the server's, and belongs in its log.
type Refusal struct {
	Code    Code
	Message string
	// Missing names the fields that a request lacks.
	Missing []string
}

func (r *Refusal) Error() string { return r.Message }

// Refused reports whether err is a refusal with that code.
func Refused(err error, code Code) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Code == code
}

func refuse(code Code, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}
