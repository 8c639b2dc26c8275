package spelling_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/spelling"
)

func TestNearest(t *testing.T) {
	names := []string{"base", "services", "service", "test_files"}
	for word, want := range map[string]string{
		"bsae": "base", "bäse": "base", "Test-Files": "test_files", "servise": "service", "zebra": "", "": "",
	} {
		got, found := spelling.Nearest(word, names)
		assert.Equal(t, want, got, word)
		assert.Equal(t, want != "", found, word)
	}
}
