package sandbox

import (
	"context"

	"github.com/errand-bot/errand/sandbox/internal/wire"
)

// Window is the size of a terminal, in characters.
type Window struct{ Rows, Columns uint16 }

// Terminal gives a command a pseudo-terminal as its input and its output. All that it prints goes to Stdout.
type Terminal struct {
	Window
	// Resized, if not nil, brings each later size.
	Resized <-chan Window
}

// followResizes passes sizes on until the command ends.
func (t *Terminal) followResizes(running context.Context, c *call) {
	for t != nil {
		select {
		case <-running.Done():
			return
		case window := <-t.Resized:
			if c.Send(wire.Resize, wire.Window(window).Encode()) != nil {
				return
			}
		}
	}
}
