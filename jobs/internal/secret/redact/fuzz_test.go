package redact

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// However a program spells a secret, and whatever is around it, that spelling does not come through.
func FuzzSpellings(f *testing.F) {
	f.Add("key=", secret, "\n")
	f.Add("", `p@ss w<o>rd "and" more/+`, "")
	f.Add("aaaa", "aaaaaaaab\ncdefghijklmnopqrstuv", "aaaa\n")
	f.Fuzz(func(t *testing.T, before, value, after string) {
		blank := func(r rune) bool { return r <= ' ' }
		value = strings.TrimFunc(value, blank)
		if len(strings.Join(strings.FieldsFunc(value, blank), "")) < minFound {
			t.Skip("too short to be told from other text")
		}
		inGo, _ := json.Marshal(value)
		var elsewhere strings.Builder
		encoder := json.NewEncoder(&elsewhere)
		encoder.SetEscapeHTML(false)
		require.NoError(t, encoder.Encode(value))
		r := New(value)
		for _, spelling := range []string{
			value, string(inGo), strings.TrimSpace(elsewhere.String()), url.QueryEscape(value), url.PathEscape(value),
			url.UserPassword("user", value).String(),
			base64.StdEncoding.EncodeToString([]byte(before + value + after)), base64.URLEncoding.EncodeToString([]byte(before + value)),
		} {
			text := before + spelling + after
			require.NotEmpty(t, r.Find([]byte(text)), "%q", text)
			for kept := range strings.SplitSeq(r.String(text), Mask) {
				require.NotContains(t, kept, spelling)
			}
		}
	})
}

// Redaction only replaces: what it keeps is the text's own, in order, and a text with nothing to hide stays whole.
func FuzzOrdinaryText(f *testing.F) {
	f.Add("ok 1 - the sum\n", uint8(3))
	f.Add("a "+secret+" b ghs_"+noise("f", 40)+". c", uint8(0))
	r := New(secret)
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		got := streamed(t, r, text, int(size)+1)
		if len(r.Find([]byte(text))) == 0 && !strings.Contains(text, "gh") && !strings.Contains(text, "github_pat_") {
			require.Equal(t, text, got)
		}
		for kept := range strings.SplitSeq(got, Mask) {
			var found bool
			_, text, found = strings.Cut(text, kept)
			require.True(t, found, "%q", kept)
		}
	})
}
