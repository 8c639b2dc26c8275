package browser

import (
	"bufio"
	"bytes"
	"errors"
	"image"
	"image/png"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRepliesAndEventsMayArriveInAnyPieces(t *testing.T) {
	var events []string
	p := newPipe(func(m message) { events = append(events, m.Method) })
	go func() {
		_, _ = bufio.NewReader(p).ReadBytes(0)
		for _, b := range []byte(`{"method":"Page.loaded"}` + "\x00" + `{"id":9}` + "\x00" + `{"id":1,"result":{"product":"X"}}` + "\x00") {
			_, _ = p.Write([]byte{b})
		}
	}()
	var version struct{ Product string }
	require.NoError(t, p.call(t.Context(), "", "Browser.getVersion", nil, &version))
	require.Equal(t, "X", version.Product)
	require.Equal(t, []string{"Page.loaded"}, events)

	gone := errors.New("gone")
	p.end(gone)
	require.ErrorIs(t, p.call(t.Context(), "", "Browser.getVersion", nil, nil), gone)
}

func TestWhatTheBrowserSendsIsBounded(t *testing.T) {
	_, err := newPipe(nil).Write(bytes.Repeat([]byte("x"), maxMessage+1))
	require.ErrorIs(t, err, errTooLarge)
	_, err = newPipe(nil).Write([]byte("hello\x00"))
	require.ErrorContains(t, err, "not its protocol")

	encode := func(w, h int) []byte {
		var file bytes.Buffer
		require.NoError(t, png.Encode(&file, image.NewGray(image.Rect(0, 0, w, h))))
		return file.Bytes()
	}
	redrawn, err := redraw(append(encode(4, 4), "stowaway"...))
	require.NoError(t, err)
	require.Equal(t, encode(4, 4), redrawn)
	for _, bad := range [][]byte{encode(1, maxHeight+1), encode(width+1, 1), encode(4, 4)[:40], []byte("<svg/>")} {
		_, err := redraw(bad)
		require.Error(t, err)
	}
}
