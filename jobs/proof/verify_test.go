//go:build unix

package proof

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestVerifyFolder(t *testing.T) {
	key := newKey(t)
	files := sampleProof(t, key)
	const log = "logs/test-head.log"
	write := func(name string) func() error {
		return func() error {
			return errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, nil, 0o644))
		}
	}
	linkOutside := func(name string) func() error {
		return func() error { return errors.Join(os.Rename(name, "../moved"), linkTo("../moved", name)) }
	}
	pipe := func(name string) func() error {
		return func() error { return errors.Join(os.RemoveAll(name), syscall.Mkfifo(name, 0o644)) }
	}
	for name, c := range map[string]struct {
		change func() error
		want   error
	}{
		"checkout":           {write(".git/HEAD"), nil},
		"linked worktree":    {write(".git"), nil},
		"changed page":       {write(MarkdownFile), ErrFileChanged},
		"changed artifact":   {write("artifacts/out/report.bin"), ErrFileChanged},
		"link for a file":    {linkOutside(log), ErrFileChanged},
		"link for a bundle":  {linkOutside(BundleFile), ErrFileChanged},
		"link for a folder":  {linkOutside("logs"), ErrFileAdded},
		"pipe for a file":    {pipe(log), ErrFileChanged},
		"pipe for a bundle":  {pipe(BundleFile), ErrFileChanged},
		"missing file":       {func() error { return os.Remove(log) }, ErrFileMissing},
		"missing bundle":     {func() error { return os.Remove(BundleFile) }, ErrFileMissing},
		"added at the top":   {write(".hidden"), ErrFileAdded},
		"added deep":         {write("artifacts/a/b/c"), ErrFileAdded},
		"added nested .git":  {write("logs/.git/HEAD"), ErrFileAdded},
		"added nested proof": {write("logs/proof.json"), ErrFileAdded},
		"added link":         {func() error { return os.Symlink("nowhere", "logs/link") }, ErrFileAdded},
		"added pipe":         {pipe("logs/pipe"), ErrFileAdded},
		"empty bundle":       {write(BundleFile), ErrMalformed},
		"oversize bundle":    {func() error { return os.Truncate(BundleFile, MaxBundleSize+1) }, ErrTooLarge},
		"oversize file":      {func() error { return os.Truncate(log, MaxFileSize+1) }, ErrTooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "proof")
			require.NoError(t, files.Write(dir))
			t.Chdir(dir)
			require.NoError(t, c.change())
			m, err := Verify(os.DirFS(dir), key.Public())
			require.ErrorIs(t, err, c.want)
			assert.Equal(t, c.want == nil, m != nil)
		})
	}
}

func linkTo(target, name string) error {
	abs, err := filepath.Abs(target)
	return errors.Join(err, os.Symlink(abs, name))
}

func TestVerifyInMemory(t *testing.T) {
	key := newKey(t)
	for want, change := range map[error]func(Files){
		ErrFileChanged: func(f Files) { f[MarkdownFile] = nil },
		ErrFileMissing: func(f Files) { delete(f, MarkdownFile) },
		ErrFileAdded:   func(f Files) { f[".git"] = nil },
		ErrWrongKey:    func(f Files) { maps.Copy(f, sampleProof(t, newKey(t))) },
	} {
		files := sampleProof(t, key)
		change(files)
		_, err := files.Verify(key.Public())
		assert.ErrorIs(t, err, want)
	}
	_, err := sampleProof(t, key).Verify()
	assert.ErrorIs(t, err, ErrWrongKey)
}

func replaced(t *testing.T, data []byte, old, new string) []byte {
	require.Contains(t, string(data), old)
	return bytes.Replace(data, []byte(old), []byte(new), 1)
}

func TestVerifyChangedBundle(t *testing.T) {
	key, forger := newKey(t), newKey(t)
	files := sampleProof(t, key)
	original := files[BundleFile]
	b, err := parseBundle(original)
	require.NoError(t, err)
	b.Envelope.Payload = replaced(t, b.Envelope.Payload, `"ready":true`, `"ready":false`)
	changedPayload, err := json.Marshal(b)
	require.NoError(t, err)
	forged, err := seal(b.Envelope.Payload, forger)
	require.NoError(t, err)

	for name, c := range map[string]struct {
		bundle []byte
		want   error
	}{
		"payload":        {changedPayload, ErrSignature},
		"borrowed hint":  {replaced(t, forged, forger.Public().ID(), key.Public().ID()), ErrSignature},
		"media type":     {replaced(t, original, "v0.3", "v0.2"), ErrMalformed},
		"payload type":   {replaced(t, original, "in-toto", "other"), ErrMalformed},
		"unsigned field": {replaced(t, original, "{", `{"verdict":"proven",`), ErrMalformed},
		"second payload": {replaced(t, original, `"payload":`, `"payload":"e30=","Payload":`), ErrMalformed},
		"trailing text":  {append(slices.Clone(original), "{}"...), ErrMalformed},
		"cut short":      {original[:len(original)/2], ErrMalformed},
		"null":           {[]byte("null"), ErrMalformed},
	} {
		files[BundleFile] = c.bundle
		_, err := files.Verify(key.Public())
		assert.ErrorIs(t, err, c.want, name)
	}
}

func TestVerifySignedStatement(t *testing.T) {
	key := newKey(t)
	files := sampleProof(t, key)
	statement, err := unseal(files[BundleFile], []PublicKey{key.Public()})
	require.NoError(t, err)
	other := strings.Repeat("e5", 20)
	for name, c := range map[string]struct {
		old, new string
		want     error
	}{
		"later fields":   {`"predicate":{`, `"later":1,"predicate":{"later":{"x":[1]},`, nil},
		"other commit":   {`"gitCommit":"c3`, `"gitCommit":"e5`, ErrSubject},
		"other tree":     {`"gitTree":"d4`, `"gitTree":"e5`, ErrSubject},
		"second subject": {`}],"predicateType"`, `},{"digest":{"gitCommit":"` + other + `"}}],"predicateType"`, ErrSubject},
		"no subject":     {`"subject"`, `"other"`, ErrMalformed},
		"later version":  {PredicateType, "urn:errand:proof:v2", ErrMalformed},
		"wrong type":     {`"ready":true`, `"ready":"yes"`, ErrMalformed},
		"path outside":   {`"files":{`, `"files":{"../key.pem":"",`, ErrFileMissing},
	} {
		files[BundleFile], err = seal(replaced(t, statement, c.old, c.new), key)
		require.NoError(t, err)
		_, err = files.Verify(key.Public())
		assert.ErrorIs(t, err, c.want, name)
	}
}

// FuzzVerify splices bytes into a bundle, and into a statement that is then signed.
func FuzzVerify(f *testing.F) {
	key := newKey(f)
	files, err := build(bareStatement(), Files{"logs/a": []byte("a")}, key)
	require.NoError(f, err)
	want, err := files.Verify(key.Public())
	require.NoError(f, err)
	statement, err := unseal(files[BundleFile], []PublicKey{key.Public()})
	require.NoError(f, err)

	f.Add(uint16(0), uint16(0), []byte(" "))
	f.Add(uint16(400), uint16(1), []byte("A"))
	f.Add(uint16(0), uint16(60_000), []byte(`{"subject":[null]}`))
	f.Fuzz(func(t *testing.T, at, cut uint16, insert []byte) {
		splice := func(data []byte) []byte {
			start := int(at) % len(data)
			return slices.Concat(data[:start], insert, data[min(len(data), start+int(cut)):])
		}
		folder := fstest.MapFS{}
		for name, content := range files {
			folder[name] = &fstest.MapFile{Data: content}
		}
		folder[BundleFile].Data = splice(files[BundleFile])
		if got, err := Verify(folder, key.Public()); err == nil {
			require.Equal(t, want, got)
		}

		signed, err := seal(splice(statement), key)
		require.NoError(t, err)
		folder[BundleFile].Data = signed
		if got, err := Verify(folder, key.Public()); err == nil {
			require.Equal(t, want.Files, got.Files)
		}
	})
}
