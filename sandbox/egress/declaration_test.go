package egress

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPatternsMatch(t *testing.T) {
	for text, cases := range map[string]map[string]bool{
		"Example.com": {
			"example.com:443": true, "EXAMPLE.com.:80": true, "example.com:22": false, "a.example.com:443": false,
			"notexample.com:443": false, "example.com.other.test:443": false,
		},
		"*.example.com":    {"a.b.example.com:443": true, "example.com:443": false, "aexample.com:443": false},
		"example.com:8443": {"example.com:8443": true, "example.com:443": false},
		"[2001:db8::1]:81": {"[2001:DB8:0::1]:81": true, "[2001:db8::2]:81": false},
		"*.2.1":            {"192.0.2.1:80": false},
	} {
		p, err := parsePattern(text)
		require.NoError(t, err)
		for address, want := range cases {
			to, err := parseDestination(address)
			require.NoError(t, err)
			assert.Equal(t, want, p.matches(to.host, to.port), "%s and %s", text, address)
		}
	}
}

func TestBadPatternsAreRefused(t *testing.T) {
	for _, text := range []string{
		"", "*", "a.*.com", "*example.com", "https://example.com", "user@example.com", "example.com:0",
		"example.com:65536", "example.com:", "a b", "a..b", "bücher.example", "\u212Aelvin.example", "*.192.0.2.1",
	} {
		_, err := Allow(text)
		assert.Error(t, err, text)
	}
	for _, declared := range []Declaration{{Mode: "open"}, {Hosts: []string{"example.com"}}, {Mode: Allowlist, Presets: []string{"gem"}}} {
		_, err := newProxy(t, Config{}).rulesFor(t.Context(), declared)
		assert.Error(t, err, declared)
	}
}

func TestBeyondACeiling(t *testing.T) {
	ceiling, everything := allow(t, "*.example.com", "exact.test").WithPresets("go"), Declaration{Mode: Unrestricted}

	assert.Empty(t, allow(t, "a.example.com:443", "*.a.example.com", "*.example.com").WithPresets("go").Beyond(ceiling))
	assert.Empty(t, Declaration{}.Beyond(Declaration{}))
	assert.Empty(t, everything.Beyond(everything))
	excess := []string{"npm", "example.com", "a.example.com:22", "*.exact.test"}
	assert.Equal(t, excess, allow(t, excess[1:]...).WithPresets("npm").Beyond(ceiling))
	assert.Equal(t, []string{"unrestricted"}, everything.Beyond(ceiling))
	assert.Equal(t, []string{"go"}, allow(t).WithPresets("go").Beyond(Declaration{}))
}

func TestWithWidensACopy(t *testing.T) {
	original := allow(t, "a.test")
	wider, err := original.WithPresets("go").With("A.test", "b.test")

	require.NoError(t, err)
	assert.Equal(t, "go, a.test, b.test", wider.String())
	assert.Equal(t, "a.test", original.String())
	assert.True(t, allow(t).IsClosed())
}
