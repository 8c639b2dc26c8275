package sandbox

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox/internal/wire"
)

func frame(kind wire.Kind, payload string) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{byte(kind)}, uint32(len(payload))), payload...)
}

// said reads a guest's bytes without package wire: the data before its first message, and that message if it is whole.
func said(stream []byte) (data []byte, reply *wire.Reply) {
	for len(stream) >= 5 {
		kind, size := wire.Kind(stream[0]), int(binary.BigEndian.Uint32(stream[1:]))
		stream = stream[5:]
		if size > len(stream) {
			break
		}
		payload := stream[:size]
		switch stream = stream[size:]; kind {
		case wire.Data:
			data = append(data, payload...)
		case wire.Message:
			reply = new(wire.Reply)
			if json.Unmarshal(payload, reply) != nil {
				reply = nil
			}
			return data, reply
		}
	}
	return data, nil
}

const fuzzedFileLimit = 16

// guestCalls check what a call that succeeded returned, against the data and the reply that the guest sent.
var guestCalls = []func(t *testing.T, box *Sandbox, data []byte, reply *wire.Reply) error{
	func(t *testing.T, box *Sandbox, data []byte, reply *wire.Reply) error {
		var output bytes.Buffer
		result, err := box.Run(t.Context(), Command{Args: []string{"true"}, Stdout: &output})
		require.Equal(t, err == nil && reply.ExitCode == 0, result.ExitCode == 0)
		require.True(t, err != nil || bytes.Equal(data, output.Bytes()))
		require.True(t, !result.TimedOut && result.Used.CPU >= 0 && result.Used.PeakMemory >= 0)
		require.Equal(t, knownResource(string(result.Limit)), result.Limit)
		return err
	},
	func(t *testing.T, box *Sandbox, data []byte, _ *wire.Reply) error {
		content, err := box.ReadFile(t.Context(), "file", fuzzedFileLimit)
		require.True(t, err != nil || bytes.Equal(data, content) && len(content) <= fuzzedFileLimit)
		return err
	},
	func(t *testing.T, box *Sandbox, data []byte, _ *wire.Reply) error {
		var archive bytes.Buffer
		_, err := box.Snapshot(t.Context(), Scope{}, &archive)
		require.True(t, err != nil || bytes.Equal(data, archive.Bytes()))
		return err
	},
	func(t *testing.T, box *Sandbox, _ []byte, _ *wire.Reply) error {
		files, err := box.Walk(t.Context(), ".")
		for _, file := range files {
			require.True(t, filepath.IsLocal(file.Path) && filepath.Clean(file.Path) == file.Path, file.Path)
		}
		return err
	},
	func(t *testing.T, box *Sandbox, _ []byte, _ *wire.Reply) error {
		info, err := box.Stat(t.Context(), "a/file")
		require.True(t, err != nil || info.Path == "file")
		return err
	},
	func(t *testing.T, box *Sandbox, _ []byte, _ *wire.Reply) error {
		conn, err := box.Dial(t.Context(), "127.0.0.1:1") // the rogue guest connects to nothing
		if err == nil {
			defer conn.Close()
			_, _ = io.Copy(io.Discard, conn)
		}
		return err
	},
}

// Whatever a guest answers, the call ends. It succeeds only on a whole reply that reports no failure, returns only what
// was sent, and otherwise fails with a short error of a kind that a guest may cause.
func FuzzGuestAnswers(f *testing.F) {
	for call := range guestCalls {
		for _, answer := range [][]byte{
			slices.Concat(frame(wire.Data, "out"), frame(wire.Message, `{"Entries":[{"Path":"YS9i"}],"Local":"127.0.0.1:2"}`)),
			slices.Concat(frame(wire.Stderr, "err"), frame(wire.Ack, ""), frame(wire.Message, `{"ExitCode":1,"Limit":"disk","PeakKiB":-1}`)),
			slices.Concat(frame(wire.Message, `{"Entries":[{"Path":"YQ=="}],"More":true}`), frame(wire.Data, "x"), frame(wire.EOF, "")),
			frame(wire.Message, `{"Failure":{"Code":"limit","Limit":"memory","Message":"no"}}`),
		} {
			f.Add(uint8(call), answer)
		}
	}
	f.Fuzz(func(t *testing.T, call uint8, answer []byte) {
		box := openRogue(t, func(s *wire.Stream) {
			_, _ = s.Write(answer)
			_ = s.Close()
		})
		data, reply := said(answer)
		err := guestCalls[int(call)%len(guestCalls)](t, box, data, reply)
		if err == nil {
			require.True(t, reply != nil && reply.Failure == nil)
			return
		}
		require.Contains(t, []Code{
			CodeBroken, CodeFailed, CodeInvalid, CodeNoProgram, CodeNotFound, CodeOutside, CodeTooLarge, CodeUnsupported, CodeLimit,
		}, CodeOf(err))
		require.False(t, errors.Is(err, io.EOF))
		require.Less(t, len([]rune(err.Error())), 2*maxFailureText)
	})
}
