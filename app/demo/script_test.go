package demo

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyAnOptionIsSaidToHaveBeenChosen(t *testing.T) {
	const replied = "The maintainer maintainer replied:\n\n"
	for told, want := range map[string]struct {
		fix fix
		why string
	}{
		replied + "1. " + spread.option:   {spread, "as you chose"},
		replied + "2. " + lastPays.option: {lastPays, "as you chose"},
		replied + "Round up, as a tip.":   {spread, "was not followed"},
		replied + "Anyone but the last.":  {spread, "was not followed"},
		"Go on with your assumption.":     {spread, "as was assumed"},
	} {
		chosen, why := choose(told)
		assert.Equal(t, want.fix, chosen, told)
		assert.Contains(t, why, want.why, told)
	}
}
