package scan

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/secret/redact"
)

// noise returns n letters and digits that depend on seed, so that nothing like a secret stands in this file.
func noise(seed string, n int) string {
	var s string
	for len(s) < n {
		sum := sha256.Sum256([]byte(seed + s))
		s += strings.NewReplacer("+", "", "/", "").Replace(base64.RawStdEncoding.EncodeToString(sum[:]))
	}
	return s[:n]
}

func npmToken(seed string) string { return "npm_" + noise(seed, 36) }

func privateKey() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: []byte(noise("key", 1200))}))
}

func TestScan(t *testing.T) {
	own, token := noise("own", 24), npmToken("a")
	stateless := "ghs_12_" + noise("h", 30) + "." + noise("p", 300) + "." + noise("s", 80)
	encode := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	s := New(redact.New(own))
	for name, c := range map[string]struct {
		path, content, rule string
		line                int
	}{
		"only line":         {"a.txt", token, "npm-access-token", 1},
		"last line":         {"a.txt", "one\r\n\r\n" + token, "npm-access-token", 3},
		"allow comment":     {"a.go", "\nx := \"" + token + "\" // gitleaks:allow\n", "npm-access-token", 2},
		"gitleaks' config":  {".gitleaks.toml", "# " + token, "npm-access-token", 1},
		"skipped name":      {"logo.png", "\x00\xff\n" + privateKey(), "private-key", 2},
		"encoded":           {"a.txt", "\nblob " + encode("the "+token+" here"), "npm-access-token", 2},
		"stateless token":   {"a.txt", stateless, statelessToken.RuleID, 1},
		"generic":           {"a.env", `api_key = "` + noise("generic", 32) + `"`, "generic-api-key", 1},
		"by name":           {"id.p12", "\x30\x82", "pkcs12-file", 1},
		"own":               {"go.sum", "\n\n" + own, KnownRule, 3},
		"own, base64":       {"a.txt", encode("x" + own), KnownRule, 1},
		"no path":           {"", "fix\n\n" + token + "\n", "npm-access-token", 3},
		"past one fragment": {"a.txt", strings.Repeat("filler\n", 20_000) + token, "npm-access-token", 20_001},
	} {
		assert.Equal(t, []Finding{{c.rule, c.path, c.line}}, s.Scan(c.path, []byte(c.content)), name)
	}
	assert.Equal(t, []Finding{{KnownRule, "notes/[redacted]", 1}}, s.Scan("notes/"+own, nil))
}

func TestOrdinaryTextPasses(t *testing.T) {
	s := New(redact.New())
	for path, content := range map[string]string{
		"main.go":   "package main\n\nvar apiKey = os.Getenv(\"API_KEY\")\n",
		"go.sum":    "example.com/auth/token v1.0.0 h1:" + noise("sum", 43) + "=\n",
		"README.md": "Fixed in 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b. Set token=[redacted].\n",
		"empty":     "",
	} {
		assert.Empty(t, s.Scan(path, []byte(content)), path)
		if path != "go.sum" {
			assert.Equal(t, content, string(s.Mask([]byte(content))))
		}
	}
}

func TestScanChangeReportsOnlyWhatIsNew(t *testing.T) {
	own := noise("own", 24)
	before := npmToken("old") + "\n" + own + "\n"
	after := "moved\n" + before + npmToken("new") + "\n"
	assert.Equal(t, []Finding{{KnownRule, "f", 3}, {"npm-access-token", "f", 4}},
		New(redact.New(own)).ScanChange("f", []byte(before), []byte(after)))
}

func TestMask(t *testing.T) {
	own, token := noise("own", 24), npmToken("a")
	s := New(redact.New(own).Published(redact.Replacement{Literal: "/srv/errand", With: "[data]"}))
	text := fmt.Sprintf("%s first\né %s and %s # gitleaks:allow\n%sblob %s\n%s in /srv/errand/x\napi_key=%s",
		token, token, npmToken("b"), privateKey(), base64.StdEncoding.EncodeToString([]byte(token)), own, noise("g", 32))
	want := "[redacted] first\né [redacted] and [redacted] # gitleaks:allow\n[redacted]\nblob [redacted]\n" +
		"[redacted] in [data]/x\napi_key=[redacted]"
	assert.Equal(t, want, string(s.Mask([]byte(text))))
}

func TestSecretAcrossFragments(t *testing.T) {
	s := New(redact.New())
	for _, filler := range []string{"a line.\n", "no line "} {
		for _, lead := range []int{fragmentSize - overlap - 16, fragmentSize - 800, fragmentSize - 16} {
			before, after := strings.Repeat(filler, lead/len(filler)), strings.Repeat(filler, 2000)
			text := []byte(before + privateKey() + npmToken("a") + " " + after)
			require.Len(t, s.Scan("log", text), 2)
			require.Equal(t, "[redacted]\n[redacted] ", strings.ReplaceAll(string(s.Mask(text)), filler, ""))
		}
	}
}

func TestMaskedGivesOutNoTextThatItCouldNotScan(t *testing.T) {
	cut := io.MultiReader(strings.NewReader(privateKey()[:200]), iotest.ErrReader(io.ErrUnexpectedEOF))
	got, err := io.ReadAll(New(redact.New()).Masked(cut))
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.Empty(t, got)
}

func TestConcurrentScans(t *testing.T) {
	s := New(redact.New())
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			text := strings.Repeat("\n", i) + npmToken(fmt.Sprint(i))
			assert.Equal(t, []Finding{{"npm-access-token", "f", i + 1}}, s.Scan("f", []byte(text)))
		})
	}
	group.Wait()
}

func BenchmarkMask(b *testing.B) {
	line := `{"Action":"output","Package":"example.com/m/auth","Test":"TestKey","Output":"a_test.go:12: got 1\n"}`
	text := []byte(strings.Repeat(line+"\n", 10_000))
	s := New(redact.New())
	s.Mask(nil)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		s.Mask(text)
	}
}
