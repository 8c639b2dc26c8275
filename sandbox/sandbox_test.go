package sandbox

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/yamux"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/errand-bot/errand/sandbox/internal/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rogue is a backend whose guest answers as a test tells it to. The real guest is tested through package sandboxtest.
type rogue struct {
	Backend
	version int
	answer  func(*wire.Stream)
}

type pipeInstance struct{ net.Conn }

func (pipeInstance) Held() Held                        { return Held{} }
func (pipeInstance) Explain(cause error, _ bool) error { return cause }

func (rogue) Traits() Traits { return Traits{Name: "rogue", SharesDisk: true} }

func (r rogue) Start(context.Context, Spec) (Instance, error) {
	ours, theirs := net.Pipe()
	session, err := yamux.Server(theirs, wire.Config())
	go func() {
		for !session.IsClosed() {
			accepted, err := session.AcceptStream()
			if err != nil {
				return
			}
			stream := &wire.Stream{Stream: accepted}
			var request wire.Request
			_ = stream.ReceiveMessage(&request)
			if request.Op == wire.OpHello {
				_ = stream.SendMessage(wire.Reply{Version: r.version})
			} else {
				r.answer(stream)
			}
		}
	}()
	return pipeInstance{ours}, err
}

func openRogue(t *testing.T, answer func(*wire.Stream)) *Sandbox {
	t.Helper()
	box, err := Open(t.Context(), rogue{version: wire.Version, answer: answer}, Spec{Workspace: "w", Limits: Limits{CPUs: 2}})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, box.Close()) })
	return box
}

func TestAnotherVersionIsRefused(t *testing.T) {
	_, err := Open(t.Context(), rogue{version: wire.Version + 1}, Spec{Workspace: "w"})
	assert.True(t, IsCode(err, CodeUnsupported), err)
}

func TestBadSpecsAreRefused(t *testing.T) {
	for _, spec := range []Spec{
		{Env: []string{"=x"}}, {Limits: Limits{Processes: -1}}, {Shares: []Share{{GuestPath: "relative"}}},
		{Shares: []Share{{GuestPath: "/a/../b"}}}, {Shares: []Share{{GuestPath: "/a\x00--flag"}}},
	} {
		spec.Workspace = "w"
		_, err := Open(t.Context(), rogue{}, spec)
		assert.True(t, IsCode(err, CodeInvalid), "%+v: %v", spec, err)
	}
}

func TestALimitThatNobodyHoldsIsReported(t *testing.T) {
	assert.Equal(t, Held{Limits: []HeldLimit{{Resource: CPU, Value: 2, By: NotHeld}}}, openRogue(t, nil).Held())
}

func TestABrokenProtocolIsNeverASuccess(t *testing.T) {
	for name, answer := range map[string]func(*wire.Stream){
		"no exit code":        func(s *wire.Stream) { s.Close() },
		"a dead guest":        func(s *wire.Stream) { s.Session().Close() },
		"a huge frame":        func(s *wire.Stream) { _, _ = s.Write([]byte{byte(wire.Data), 255, 255, 255, 255}) },
		"an unknown frame":    func(s *wire.Stream) { _ = s.Send(99, []byte("{}")) },
		"a garbled reply":     func(s *wire.Stream) { _ = s.Send(wire.Message, []byte("{")) },
		"a stream of its own": func(s *wire.Stream) { _, _ = s.Session().Open() },
	} {
		t.Run(name, func(t *testing.T) {
			result, err := openRogue(t, answer).Run(t.Context(), Command{Args: []string{"true"}})
			assert.True(t, IsCode(err, CodeBroken), err)
			assert.NotErrorIs(t, err, io.EOF)
			assert.NotZero(t, result.ExitCode)
		})
	}
}

func TestAFileIsCappedByTheServer(t *testing.T) {
	box := openRogue(t, func(s *wire.Stream) {
		for s.Send(wire.Data, make([]byte, 1000)) == nil {
		}
	})
	_, err := box.ReadFile(t.Context(), "file", 5000)
	assert.True(t, IsCode(err, CodeTooLarge), err)
}

func TestAListingIsCheckedByTheServer(t *testing.T) {
	for path, want := range map[string]Code{"../up": CodeBroken, "/absolute": CodeBroken, "": CodeBroken, "a": CodeTooLarge} {
		box := openRogue(t, func(s *wire.Stream) {
			entries := slices.Repeat([]wire.Entry{{Path: []byte(path)}}, 1000)
			batch, _ := json.Marshal(wire.Reply{Entries: entries, More: true})
			for s.Send(wire.Message, batch) == nil {
			}
		})
		_, err := box.Walk(t.Context(), ".")
		assert.Equal(t, want, CodeOf(err))
	}
}

func TestAGuestCannotChooseItsErrorFreely(t *testing.T) {
	box := openRogue(t, func(s *wire.Stream) {
		_ = s.SendMessage(wire.Reply{Failure: &wire.Failure{Code: string(CodeBusy), Message: strings.Repeat("a", 1<<20)}})
	})
	err := box.Remove(t.Context(), "file")
	assert.Equal(t, CodeFailed, CodeOf(err))
	assert.Less(t, len(err.Error()), 2*maxFailureText)
}

func TestASilentGuestDoesNotOutlastTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := openRogue(t, func(*wire.Stream) { cancel() }).Stat(ctx, "file")
	assert.ErrorIs(t, err, context.Canceled)
}
