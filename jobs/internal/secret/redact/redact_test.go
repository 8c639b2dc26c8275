package redact

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The question marks and tildes make the two base64 alphabets differ.
const secret = "correct???horse~~~battery staple"

// noise returns n letters and digits that depend on seed.
func noise(seed string, n int) string {
	var s string
	for len(s) < n {
		sum := sha256.Sum256([]byte(seed + s))
		s += strings.NewReplacer("+", "", "/", "").Replace(base64.RawStdEncoding.EncodeToString(sum[:]))
	}
	return s[:n]
}

func streamed(t testing.TB, r *Redactor, text string, size int) string {
	var out bytes.Buffer
	w := r.Writer(&out)
	for piece := range slices.Chunk([]byte(text), size) {
		n, err := w.Write(piece)
		require.NoError(t, err)
		require.Equal(t, len(piece), n)
	}
	require.NoError(t, w.Close())
	return out.String()
}

// redacted also checks that the way in which text is split makes no difference.
func redacted(t *testing.T, r *Redactor, text string) string {
	t.Helper()
	whole := r.String(text)
	for _, size := range []int{1, 2, 7, 64} {
		require.Equal(t, whole, streamed(t, r, text, size), "in writes of %d", size)
	}
	return whole
}

func TestSecrets(t *testing.T) {
	r := New(secret+"\n", "abcdefgh", "efghijkl", `say "cheese"`, "none", "")
	quoted, err := json.Marshal(`say "cheese"`)
	require.NoError(t, err)
	for text, want := range map[string]string{
		"key=" + secret + ";":           "key=[redacted];",
		secret + secret:                 "[redacted][redacted]",
		"?k=" + url.QueryEscape(secret): "?k=[redacted]",
		string(quoted):                  `"[redacted]"`,
		"<abcdefghijkl>":                "<[redacted]>",
		"abcdabcdefgh":                  "abcd[redacted]",
		"none of it, abcdefg":           "none of it, abcdefg",
		"abc defgh abc\ndefgh":          "abc defgh abc\ndefgh",
	} {
		assert.Equal(t, want, redacted(t, r, text))
	}
}

func TestBase64AtEveryAlignmentAndWrap(t *testing.T) {
	r := New(secret)
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		for _, lineBreak := range []string{"", "\n", "\r\n", "\n    "} {
			for lead := range 60 {
				encoded := encoding.EncodeToString([]byte(strings.Repeat("x", lead) + secret + "tail"))
				text := string(bytes.Join(slices.Collect(slices.Chunk([]byte(encoded), 64)), []byte(lineBreak)))
				before, after, found := strings.Cut(redacted(t, r, text), Mask)
				require.True(t, found, "%q", text)
				assert.Len(t, strings.Join(strings.Fields(before), ""), (lead*8+5)/6)
				assert.Equal(t, encoded[(lead+len(secret))*8/6:], strings.Join(strings.Fields(after), ""))
			}
		}
	}
}

func TestMultiLineValue(t *testing.T) {
	key := string(pem.EncodeToMemory(&pem.Block{Type: "SAMPLE", Bytes: []byte(noise("pem", 150))}))
	lines := strings.Split(key, "\n")
	r := New(key)
	assert.Equal(t, "[redacted]\n", redacted(t, r, key))
	assert.Equal(t, "[redacted]\r\n", redacted(t, r, strings.ReplaceAll(key, "\n", "\r\n")))
	assert.Equal(t, `[redacted]\n`, redacted(t, r, strings.ReplaceAll(key, "\n", `\n`)))
	assert.Equal(t, "3: [redacted]", redacted(t, r, "3: "+lines[2]))
	assert.Equal(t, lines[0]+"\nother", redacted(t, r, lines[0]+"\nother"))
}

func TestGitHubTokenShapes(t *testing.T) {
	r := New()
	stateless := "ghs_1234_" + noise("a", 40) + "." + noise("b", 400) + "." + noise("c", 40) + "-_" + noise("d", 40)
	for _, token := range []string{
		stateless, "ghp_" + noise("p", 36), "gho_" + noise("o", 36), "ghu_" + noise("u", 36), "ghs_" + noise("s", 36),
		"ghr_" + noise("r", 76), "github_pat_" + noise("f", 22) + "_" + noise("g", 59),
	} {
		assert.Equal(t, "x:[redacted]@host", redacted(t, r, "x:"+token+"@host"))
		assert.Equal(t, `one\n[redacted].`, redacted(t, r, `one\n`+token+"."))
	}
	for _, text := range []string{"ghs_short", "test_highs_and_lows_of_a_rather_long_series_of_numbers"} {
		assert.Equal(t, text, redacted(t, r, text))
	}
}

func published(r *Redactor) *Redactor {
	return r.Published(
		Replacement{"/work", "[home]"}, Replacement{"/work/data/", "[data]"}, Replacement{"/", "[root]"},
		Replacement{"/workspace", "[cwd]"}, Replacement{"9f86d081", "[sandbox]"}, Replacement{"", "[empty]"},
	)
}

func TestPublished(t *testing.T) {
	const subscription = "/subscriptions/0a1b2c3d-0000-4000-8000-0123456789ab"
	r := published(New(secret))
	for text, want := range map[string]string{
		"open /work/data/blobs/1: denied": "open [data]/blobs/1: denied",
		"/work/database, in /work.":       "[home]/database, in [home].",
		"cc -I/work/x file:///work":       "cc -I[home]/x file://[home]",
		"\x1b[31m/work\n-/work\\n/work":   "\x1b[31m[home]\n-[home]\\n[home]",
		"errand-9f86d081.scope " + secret: "errand-[sandbox].scope [redacted]",

		"'" + subscription + "/resourceGroups/a/providers/Microsoft.App/b'": "'[azure-resource]'",
		"in " + subscription + ".":               "in [azure-resource].",
		"arn:aws:iam::123456789012:role/x":       "arn:aws:iam::[account]:role/x",
		"arn:aws-cn:sqs:cn-north-1:123456789012": "arn:aws-cn:sqs:cn-north-1:[account]",
	} {
		assert.Equal(t, want, redacted(t, r, text))
	}
	for _, text := range []string{
		"/workspace/main.go /workspace/work/x ./work/x /work.go /work-tree /working a/b",
		"9f86d081884c7d659a2feaa0c55ad015a3bf4f1b 123456789012",
		"GET /subscriptions/42/cancel arn:aws:s3:::bucket arn:aws:iam::aws:policy/x",
	} {
		assert.Equal(t, text, redacted(t, r, text))
	}
	assert.Equal(t, "/work", New().String("/work"))
}

func TestWriterHoldsBackOnlyWhatCouldMatch(t *testing.T) {
	var out bytes.Buffer
	w := New(secret).Writer(&out)
	for _, step := range []struct{ write, shown string }{
		{"building\n", "building\n"},
		{"ok abc\n", "ok abc\n"},
		{"50% ", "50% "},
		{"is corr", "is "},
		{"upt\n", "corrupt\n"},
		{secret[:10], ""},
		{secret[10:] + "\n", "[redacted]\n"},
		{"correct", ""},
	} {
		_, err := io.WriteString(w, step.write)
		require.NoError(t, err)
		assert.Equal(t, step.shown, string(out.Next(out.Len())))
	}
	require.NoError(t, w.Close())
	require.NoError(t, w.Close())
	assert.Equal(t, "correct", out.String())
	_, err := io.WriteString(w, "late")
	assert.Error(t, err)
}

func TestWriterMemoryIsBounded(t *testing.T) {
	for _, text := range []string{"ghs_" + strings.Repeat("a", 1<<20), secret[:10] + strings.Repeat("\n", 1<<20)} {
		w := New(secret).Writer(io.Discard).(*writer)
		_, err := io.WriteString(w, text)
		require.NoError(t, err)
		assert.Less(t, cap(w.text), 3*pieceSize)
	}
}

func TestWriterReportsFailure(t *testing.T) {
	reader, dst := io.Pipe()
	require.NoError(t, reader.Close())
	w := New().Writer(dst)
	_, err := io.WriteString(w, "text\n")
	assert.ErrorIs(t, err, io.ErrClosedPipe)
	assert.ErrorIs(t, w.Close(), io.ErrClosedPipe)
}

func TestAddReachesOpenWritersAndDerivedRedactors(t *testing.T) {
	r := New()
	var out bytes.Buffer
	w := r.Published().Writer(&out)
	fmt.Fprintln(w, "start")
	r.Add(secret)
	fmt.Fprintln(w, secret)
	assert.Equal(t, "start\n[redacted]\n", out.String())
}

func TestAddForgetsTheOldest(t *testing.T) {
	r := New(secret)
	r.Add("the oldest", "added again")
	for i := range maxAdded {
		r.Add(fmt.Sprintf("token-%04d", i), "added again")
	}
	assert.Len(t, r.vault.added, maxAdded)
	assert.Equal(t, "the oldest [redacted] [redacted] [redacted]", r.String("the oldest added again token-1023 "+secret))
}

func TestConcurrentUse(t *testing.T) {
	r := New()
	var group sync.WaitGroup
	for i := range 16 {
		group.Go(func() {
			value := noise(fmt.Sprint(i), 20)
			r.Add(value)
			assert.Equal(t, Mask, r.Published().String(value))
			assert.Equal(t, Mask, r.String(value))
		})
	}
	group.Wait()
}

func TestFindReportsOnlyKnownSecrets(t *testing.T) {
	known, unknown := "ghs_"+noise("known", 36), "ghs_"+noise("unknown", 36)
	r := published(New(secret, known, "ollama"))
	text := "ollama /work " + unknown + " " + secret + " " + known + "x"
	assert.Equal(t, []int{strings.Index(text, secret), strings.Index(text, known)}, r.Find([]byte(text)))
}

func FuzzWriter(f *testing.F) {
	f.Add("key=", secret, "\n", uint8(3))
	f.Add("ghs_ghs_"+noise("f", 40), "aaaaaaaa", "aaa/work.", uint8(1))
	f.Add("arn:aws:iam::123456789012", "line one is long\nand so is line two", "/subscriptions/", uint8(5))
	f.Fuzz(func(t *testing.T, before, value, after string, size uint8) {
		r := published(New(value))
		text := before + value + after + base64.StdEncoding.EncodeToString([]byte(before+value))
		whole := r.String(text)
		require.Equal(t, whole, streamed(t, r, text, int(size)+1))

		// A value could reappear as part of a replacement, which gives nothing away.
		core := strings.Trim(value, " \t\r\n")
		if run([]byte(core), len(core), isAlnum) == len(core) && len(core) > len("redacted") {
			require.NotContains(t, New(value).String(text), core)
		}
	})
}

func BenchmarkWriter(b *testing.B) {
	r := published(New(secret))
	for i := range 100 {
		r.Add("ghs_1_" + noise(fmt.Sprint(i), 500))
	}
	line := `{"Action":"output","Package":"example.com/m/pkg","Output":"    /workspace/a_test.go:12: got 1, want 2\n"}`
	text := []byte(strings.Repeat(line+"\n", 300))
	w := r.Writer(io.Discard)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		_, _ = w.Write(text)
	}
}
