package mcp

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func TestExcerptsAddUpToTheFile(t *testing.T) {
	for _, content := range []string{"", strings.Repeat("€", textBytes), strings.Repeat("€", textBytes) + "\xff"} {
		var whole []byte
		for offset, more := 0, true; more; more = offset != 0 {
			var part foreignText
			part, offset = excerpt([]byte(content), offset)
			require.True(t, utf8.ValidString(part.Text), "JSON would alter it")
			raw, err := base64.StdEncoding.DecodeString(part.Base64)
			require.NoError(t, err)
			whole = append(append(whole, part.Text...), raw...)
		}
		require.Equal(t, content, string(whole))
	}
}

func TestTheRelayTakesOnlyAddressesThatKeepTheTokenSafe(t *testing.T) {
	for address, want := range map[string]string{
		"https://errand.example.com":           "https://errand.example.com/mcp",
		"https://example.com/errand/mcp/":      "https://example.com/errand/mcp",
		"http://[::1]:8080":                    "http://[::1]:8080/mcp",
		"http://errand.example.com":            "",
		"https://user:pass@errand.example.com": "",
		"errand.example.com":                   "",
	} {
		got, err := endpointOf(address)
		require.Equal(t, want, got, address)
		require.Equal(t, want == "", err != nil, address)
	}
}

func TestTheRelayFollowsNoRedirect(t *testing.T) {
	server := httptest.NewServer(http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect))
	defer server.Close()
	_, err := Relay{Token: "token"}.connect(t.Context(), server.URL)
	require.ErrorContains(t, err, "give the final address")
}
