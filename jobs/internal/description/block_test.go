package description

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAStockLineInAPersonsOwnTextIsTheirs(t *testing.T) {
	block := mark("### Proven: it holds\n\n| a | b |\n\n**Not proved**\n\n- Much.\n\n> [!WARNING]\n> No review.")
	body, found := withoutBlock("My words.\n\n**Not proved**\n\n> [!WARNING]\n> Mind the gap.", block)
	assert.False(t, found)
	assert.Contains(t, strings.Join(body, "\n"), "**Not proved**\n\n> [!WARNING]\n> Mind the gap.")
}
