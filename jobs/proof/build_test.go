package proof

import (
	"io"
	"maps"
	"os"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// build returns the whole proof that [Build] makes.
func build(m Statement, files Files, key *Key) (Files, error) {
	proof := Files{}
	return proof, Build(m, files.sources(), key, func(name string, content io.Reader) (err error) {
		proof[name], err = io.ReadAll(content)
		return err
	})
}

func TestBuildSignsNothingAfterAFailedRead(t *testing.T) {
	broken := func() (io.ReadCloser, error) { return io.NopCloser(iotest.ErrReader(io.ErrClosedPipe)), nil }
	var names []string
	err := Build(bareStatement(), Sources{"logs/a": inMemory(nil), "logs/b": broken}, newKey(t), func(name string, content io.Reader) error {
		names = append(names, name)
		_, err := io.Copy(io.Discard, content)
		return err
	})
	require.ErrorIs(t, err, io.ErrClosedPipe)
	assert.Equal(t, []string{"logs/a", "logs/b"}, names)
}

func TestBuildRoundTrip(t *testing.T) {
	key, given := newKey(t), sampleStatement()
	files, err := build(given, sampleFiles(), key)
	require.NoError(t, err)
	assert.Equal(t, sampleStatement(), given, "Build changed its argument")

	got, err := files.Verify(newKey(t).Public(), key.Public())
	require.NoError(t, err)
	const okHash = "dc51b8c96c2d745df3bd5590d990230a482fd247123599548e0632fdbf97fc22" // echo ok | sha256sum
	assert.Equal(t, okHash, got.Files["logs/test-head.log"])
	assert.Equal(t, []string{"artifacts/out/report.bin", "logs/test-base.log", "logs/test-head.log", "proof.md"},
		slices.Sorted(maps.Keys(got.Files)))

	given.Files = got.Files
	given.Runs[0].LogSHA256 = okHash
	given.Runs[1].LogSHA256 = got.Files["logs/test-base.log"]
	given.Artifacts[0].SHA256 = got.Files["artifacts/out/report.bin"]
	given.Artifacts[0].Bytes = 3
	assert.Equal(t, given, *got)
}

func TestBuildKeepsTheHashOfAWithheldLogAndAGivenPage(t *testing.T) {
	key, m := newKey(t), sampleStatement()
	m.Runs[0].LogSHA256 = hashOf([]byte("withheld"))
	files, err := build(m, Files{MarkdownFile: []byte("given")}, key)
	require.NoError(t, err)
	got, err := files.Verify(key.Public())
	require.NoError(t, err)
	assert.Equal(t, m.Runs[0].LogSHA256, got.Runs[0].LogSHA256)
	assert.Equal(t, "given", string(files[MarkdownFile]))
}

func TestBuildWithAwkwardTextAndNames(t *testing.T) {
	key, m := newKey(t), sampleStatement()
	m.Request.Text = "caf\xe9 \x00 \xed\xa0\x80"
	m.Repository = "owner/\xff"
	m.Artifacts[0].Path = "artifacts/.GIT/caf\xe9\n\\é"
	files, err := build(m, Files{m.Artifacts[0].Path: []byte("x"), "artifacts/.gitattributes": nil}, key)
	require.NoError(t, err)
	assert.Contains(t, files, "artifacts/%2Egitattributes")

	dir := t.TempDir()
	require.NoError(t, files.Write(dir))
	got, err := Verify(os.DirFS(dir), key.Public())
	require.NoError(t, err)
	assert.Equal(t, "caf\uFFFD \x00 \uFFFD\uFFFD\uFFFD", got.Request.Text)
	assert.Equal(t, "artifacts/%2EGIT/caf%E9%0A%5Cé", got.Artifacts[0].Path)
	assert.Equal(t, hashOf([]byte("x")), got.Artifacts[0].SHA256)
}

// endless fills any buffer in no time.
type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestBuildRefuses(t *testing.T) {
	key := newKey(t)
	for _, name := range []string{BundleFile, "notes.txt", "logs", "logs/../../x", "/logs/x", "logs//x", ""} {
		_, err := build(bareStatement(), Files{name: nil}, key)
		assert.ErrorContains(t, err, "or a path under logs/", name)
	}
	_, err := build(bareStatement(), Files{"logs/a": nil, "logs/a/b": nil}, key)
	assert.ErrorContains(t, err, "both a file and a folder")
	_, err = build(bareStatement(), Files{"logs/\n": nil, "logs/%0A": nil}, key)
	assert.ErrorContains(t, err, "both be named")
	err = Build(bareStatement(), Sources{"logs/a": inMemory(nil)}, key, func(string, io.Reader) error { return io.ErrShortWrite })
	assert.ErrorIs(t, err, io.ErrShortWrite)
	long := func() (io.ReadCloser, error) { return io.NopCloser(endless{}), nil }
	err = Build(bareStatement(), Sources{"logs/a": long}, key, func(_ string, content io.Reader) error {
		_, err := content.Read(make([]byte, MaxFileSize+1))
		return err
	})
	assert.ErrorIs(t, err, ErrTooLarge)
	_, err = build(Statement{}, nil, key)
	assert.ErrorContains(t, err, "the head needs a full commit and tree")
}
