package version

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRanges(t *testing.T) {
	for _, c := range []struct{ text, inside, outside string }{
		{"22", "v22.11.0", "v20.22.0"},
		{"3.10", "Python 3.10.14", "3.1.0"},
		{"1.22.x", "go version go1.22.5 linux/amd64", "1.23.0"},
		{">=3.9, <3.13", "3.12.9", "3.13.0"},
		{"20 || 22", "22.1.0", "21.7.3"},
		{"^8.1", "8.3.1", "9.0.0"},
		{"11", "11.0.9.1", "no number"},
	} {
		r, err := ParseRange(c.text)
		require.NoError(t, err)
		assert.True(t, r.Allows(c.inside), c)
		assert.False(t, r.Allows(c.outside), c)
	}
	for _, text := range []string{"nightly", "pypy3.9", "https://example.test/node", "other::node=22", "22 --channel other"} {
		r, err := ParseRange(text)
		require.Error(t, err, text)
		assert.False(t, r.Allows("22.0.0"))
	}
	open, err := ParseRange("lts/*")
	require.NoError(t, err)
	assert.True(t, open.IsOpen() && open.Allows("1.0"))
}

func TestTheNearestSeriesComesFirst(t *testing.T) {
	for near, want := range map[string][]string{
		"21":     {"22.11.0", "22.2.0", "20.18.1", "24.0.0"},
		"3.11.2": {"3.11.9", "3.11.2", "3.12.1", "3.10.4", "3.14.0", "2.7.18"},
		"":       {"10.0.1", "9.15.0", "9.2.0"},
	} {
		got := slices.Sorted(slices.Values(want))
		slices.SortFunc(got, func(a, b string) int { return Compare(a, b, near) })
		assert.Equal(t, want, got)
	}
}

func FuzzRange(f *testing.F) {
	f.Add(">=3.9, <4 || 5.x", "go1.22.99999999999999999999")
	f.Fuzz(func(t *testing.T, text, version string) {
		r, err := ParseRange(text)
		assert.False(t, err != nil && r.Allows(version))
		assert.Zero(t, Compare(version, version, text))
		assert.Equal(t, -Compare(text, version, "1.2"), Compare(version, text, "1.2"))
	})
}
