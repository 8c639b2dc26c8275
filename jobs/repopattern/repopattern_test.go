package repopattern

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMatchAny(t *testing.T) {
	patterns := []string{"Acme/*", "other/widgets", "third/wid*", "*/*"}
	for repository, want := range map[string]bool{
		"acme/anything": true, "OTHER/Widgets": true,
		"acme": false, "acme-corp/widgets": false, "other/gadgets": false, "third/widgets": false, "": false,
	} {
		assert.Equal(t, want, MatchAny(patterns, repository), repository)
	}
	assert.False(t, MatchAny(nil, "acme/widgets"))
}
