package workspace

import (
	"errors"
	"fmt"
	"strings"
)

var (
	// ErrNoWorkspace means that allow_create is off and the agent's workspace does not exist.
	ErrNoWorkspace = errors.New("allow_create is off and there is no workspace to attach to")
	// ErrEgressUnverified means that require_verified_egress is on and the probe failed.
	ErrEgressUnverified = errors.New("the sandbox's egress could not be verified")
	// ErrNotBase means that a workspace may have run something other than the base's code, so its caches are not trusted.
	ErrNotBase = errors.New("only a workspace that has run nothing but the base's code may export its caches")
)

// StartError means that a workspace's sandbox could not be made ready. It wraps the cause.
type StartError struct{ Err error }

func (e *StartError) Error() string { return e.Err.Error() }

func (e *StartError) Unwrap() error { return e.Err }

// MissingToolError means that a program which the policy names is not in the sandbox.
type MissingToolError struct {
	Program string
	// For is what needs it, such as "set-up" or "the command test".
	For string
	// Why has sentences about the toolchains that could not be fetched, if there are any.
	Why string
}

func (e *MissingToolError) Error() string {
	if strings.Contains(e.Program, "/") {
		return fmt.Sprintf("%s needs %q, which is missing or not executable; add it, or correct .github/errand.yml",
			e.For, e.Program)
	}
	text := fmt.Sprintf("%s needs %q, which is not in the sandbox; put it on Errand's PATH, "+
		"or list its folder under sandbox.toolchains", e.For, e.Program)
	if e.Why != "" {
		text += ". " + e.Why
	}
	return text
}

// SetupError means that a step of set-up failed, or that a service did not become ready.
type SetupError struct {
	// Repository is the source's name.
	Repository string
	// Service is empty for a step of set-up.
	Service string
	Args    []string
	// Reason says how it ended, such as "exit code 1".
	Reason string
	// Tail is the end of its output, redacted. It is untrusted text.
	Tail string
	// Blocked lists the hosts that the proxy refused it.
	Blocked []string
}

func (e *SetupError) Error() string {
	what := "set-up"
	if e.Service != "" {
		what = "the service " + e.Service
	}
	text := fmt.Sprintf("%s (%s) failed: %s", what, strings.Join(e.Args, " "), e.Reason)
	if len(e.Blocked) > 0 {
		text += "; blocked hosts: " + strings.Join(e.Blocked, ", ")
	}
	return text
}
