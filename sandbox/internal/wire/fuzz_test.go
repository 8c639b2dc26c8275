package wire

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"testing"

	"github.com/hashicorp/yamux"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// carrying returns a stream on which the peer sends some bytes, a few at a time, and then closes.
func carrying(t *testing.T, sent []byte, piece int) *Stream {
	ours, theirs := net.Pipe()
	client, err := yamux.Client(ours, Config())
	require.NoError(t, err)
	server, err := yamux.Server(theirs, Config())
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = client.Close(), server.Close() })
	go func() {
		if peer, err := server.AcceptStream(); err == nil {
			for rest := bytes.NewBuffer(sent); rest.Len() > 0; {
				_, _ = peer.Write(rest.Next(piece))
			}
			_ = peer.Close()
		}
	}()
	stream, err := client.OpenStream()
	require.NoError(t, err)
	return &Stream{Stream: stream}
}

// However bytes arrive, the frames that are received spell exactly the bytes that were sent, up to the first that is not
// whole. A connection yields the data of the same frames, and nothing from after its end.
func FuzzFrames(f *testing.F) {
	f.Add([]byte("\x02\x00\x00\x00\x02ab\x02\x00\x00\x00\x00\x04\x00\x00\x00\x00\x02\x00\x00\x00\x01c"), uint8(0))
	f.Add([]byte("\x02\xff\xff\xff\xffab"), uint8(3))
	f.Add([]byte("\x01\x00\x00\x00\x02{}\x02\x00"), uint8(200))
	f.Fuzz(func(t *testing.T, sent []byte, piece uint8) {
		var spelt, data []byte
		open := true
		for stream := carrying(t, sent, int(piece)+1); ; {
			kind, payload, err := stream.Receive()
			if err != nil {
				break
			}
			spelt = append(binary.BigEndian.AppendUint32(append(spelt, byte(kind)), uint32(len(payload))), payload...)
			open = open && kind == Data
			if open {
				data = append(data, payload...)
			}
		}
		rest, found := bytes.CutPrefix(sent, spelt)
		require.True(t, found)
		if len(rest) >= headerSize {
			require.Greater(t, int(binary.BigEndian.Uint32(rest[1:])), len(rest)-headerSize, "a whole frame was not received")
			if open && Kind(rest[0]) == Data {
				data = append(data, rest[headerSize:]...)
			}
		}

		conn := NewConn(carrying(t, sent, int(piece)+1), nil, nil)
		defer conn.Close()
		read, _ := io.ReadAll(conn)
		require.Equal(t, string(data), string(read))
	})
}
