package backup

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/secret/keyring"
)

func filesIn(t *testing.T, folder fs.FS) map[string]string {
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, name)
		files[name] = string(content)
		return err
	}))
	return files
}

// A backup with bytes spliced into it, before or after compression, is restored exactly or not at all.
func FuzzRestore(f *testing.F) {
	files := fstest.MapFS{
		database: {Data: []byte("tables")}, keyring.CurrentFile: {Data: []byte("a key")}, "blobs/jobs/a/log": {Data: []byte("a log")},
	}
	var good bytes.Buffer
	require.NoError(f, (&Summary{Format: format}).write(f.Context(), files, &good))
	unzipped, err := gzip.NewReader(bytes.NewReader(good.Bytes()))
	require.NoError(f, err)
	plain, err := io.ReadAll(unzipped)
	require.NoError(f, err)

	f.Add(false, uint16(0), uint16(0), []byte{})
	f.Add(true, uint16(100), uint16(60_000), []byte{})
	f.Add(false, uint16(1024), uint16(1024), []byte{})
	f.Add(false, uint16(1024), uint16(0), plain[1024:2048])
	f.Add(false, uint16(1024), uint16(5), []byte("../.."))
	f.Add(false, uint16(1536), uint16(1), []byte("A"))
	f.Fuzz(func(t *testing.T, compressed bool, at, cut uint16, insert []byte) {
		splice := func(data []byte) []byte {
			start := int(at) % len(data)
			return slices.Concat(data[:start], insert, data[min(len(data), start+int(cut)):])
		}
		damaged := bytes.NewBuffer(splice(good.Bytes()))
		if !compressed {
			damaged.Reset()
			zipped, _ := gzip.NewWriterLevel(damaged, gzip.HuffmanOnly)
			_, _ = zipped.Write(withHeaderSums(splice(plain)))
			require.NoError(t, zipped.Close())
		}
		file, home := filepath.Join(t.TempDir(), "backup"), t.TempDir()
		require.NoError(t, os.WriteFile(file, damaged.Bytes(), 0o600))

		want := fstest.MapFS{}
		untouched := func(string) (int64, error) { return 0, nil }
		if _, err := restore(t.Context(), file, filepath.Join(home, "data"), untouched); err == nil {
			for name, content := range files {
				want["data/"+name] = content
			}
		} else {
			require.True(t, cut > 0 || len(insert) > 0, "a sound backup was refused: %v", err)
		}
		require.Equal(t, filesIn(t, want), filesIn(t, os.DirFS(home)))
	})
}

// withHeaderSums mends the checksum of each tar header, or no changed name, size or type would ever be read.
func withHeaderSums(archive []byte) []byte {
	for block := range slices.Chunk(archive, 512) {
		if len(block) == 512 && string(block[257:262]) == "ustar" {
			copy(block[148:156], "        ")
			sum := 0
			for _, b := range block {
				sum += int(b)
			}
			copy(block[148:], fmt.Sprintf("%06o\x00", sum))
		}
	}
	return archive
}
