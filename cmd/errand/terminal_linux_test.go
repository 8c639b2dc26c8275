package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// typist types its reply when it is shown a prompt.
type typist func()

func (reply typist) Write(p []byte) (int, error) { reply(); return len(p), nil }

func TestAStrayEnterAnswersNothingAndAPasteIsOneAnswer(t *testing.T) {
	keys, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	defer keys.Close()
	require.NoError(t, unix.IoctlSetPointerInt(int(keys.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(keys.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	defer terminal.Close()
	press := func(text string) {
		_, err := keys.WriteString(text)
		require.NoError(t, err)
		require.Eventually(t, func() bool {
			waiting, _ := unix.IoctlGetUint32(int(terminal.Fd()), unix.TIOCINQ)
			return int(waiting) >= len(text)
		}, time.Minute, time.Millisecond)
	}

	for typed, want := range map[string]string{"2\n": "2", "\n": "", "Wrap,\nand say so\n": "Wrap,\nand say so"} {
		press("\n\n")
		person := newKeyboard(terminal, nil)
		person.out = typist(func() {
			require.False(t, person.typed())
			press(typed)
		})
		answer, err := person.ask(t.Context(), "Which? ")
		require.NoError(t, err)
		require.Equal(t, want, answer)
	}

	answer, err := newKeyboard(strings.NewReader("\n2\n"), io.Discard).ask(t.Context(), "Which? ")
	require.NoError(t, err)
	require.Empty(t, answer, "a pipe gives one line to each question")
}
