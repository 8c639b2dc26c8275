package ssh

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/hashicorp/yamux"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/wire"
)

// The server and the host program share a yamux session on the SSH session's standard streams. The server opens a
// stream for each request.

const (
	// greeting ends whatever the account's start-up files print. The version follows it.
	greeting = "errand ssh-host "
	version  = "1"
)

type operation string

const (
	opStart  operation = "start" // after the reply, the stream is the guest's
	opHeld   operation = "held"
	opWhy    operation = "why" // the guest's stream ended
	opClose  operation = "close"
	opList   operation = "list"
	opRemove operation = "remove"
	opLookUp operation = "look up"
	opDial   operation = "dial" // after the reply, the stream is a wire.Conn
)

type request struct {
	Op      operation
	Machine Machine
	Spec    sandbox.Spec
	// Name is a workspace, a host or an address.
	Name string
}

type reply struct {
	Failure    *failure
	Held       sandbox.Held
	Workspaces []sandbox.Workspace
	Addresses  []netip.Addr
}

// failure carries an error. Code is empty for one that is not a *sandbox.Error.
type failure struct {
	Code      sandbox.Code
	Op        string
	Retryable bool
	Limit     sandbox.Resource
	Message   string
}

func failureOf(err error) *failure {
	if e, ok := errors.AsType[*sandbox.Error](err); ok {
		return &failure{e.Code, e.Op, e.Retryable, e.Limit, fmt.Sprint(e.Err)}
	} else if err != nil {
		return &failure{Message: err.Error()}
	}
	return nil
}

func (f *failure) err() error {
	if f == nil {
		return nil
	}
	detail := fmt.Errorf("on the SSH machine: %.2000s", f.Message)
	if f.Code == "" {
		return detail
	}
	return &sandbox.Error{Code: f.Code, Op: f.Op, Retryable: f.Retryable, Limit: f.Limit, Err: detail}
}

func sessionConfig() *yamux.Config {
	config := wire.Config()
	config.MaxStreamWindowSize = 4 << 20 // all of a guest's streams share one of these
	return config
}
