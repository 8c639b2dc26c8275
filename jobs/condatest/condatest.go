// Package condatest is a conda channel on loopback, from which the real micromamba installs a test's own packages.
package condatest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"path"
	"sync"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
)

// Prefix, in a package's file, is replaced with the folder that it is installed for.
const Prefix = "/opt/the-folder-where-it-was-built"

// Package is one release. All its files are executable.
type Package struct {
	Name, Version string
	Depends       []string
	Files         map[string]string
}

// Channel serves packages for any platform.
type Channel struct {
	URL string

	t         *testing.T
	mu        sync.Mutex
	archives  map[string][]byte
	records   map[string]map[string]any
	downloads int
}

// New starts a channel that lasts as long as the test.
func New(t *testing.T, packages ...Package) *Channel {
	c := &Channel{t: t, archives: map[string][]byte{}, records: map[string]map[string]any{}}
	server := httptest.NewServer(http.HandlerFunc(c.serve))
	t.Cleanup(server.Close)
	c.URL = server.URL
	c.Publish(packages...)
	return c
}

// Publish adds packages, or replaces those with the same name and version.
func (c *Channel) Publish(packages ...Package) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range packages {
		record := map[string]any{
			"name": p.Name, "version": p.Version, "build": "0", "build_number": 0, "depends": append([]string{}, p.Depends...), "subdir": "noarch",
		}
		stem := p.Name + "-" + p.Version + "-0"
		archive := c.pack(stem, p, record)
		record["sha256"] = fmt.Sprintf("%x", sha256.Sum256(archive))
		record["size"] = len(archive)
		c.archives[stem+".conda"] = archive
		c.records[stem+".conda"] = record
	}
}

// SHA256 returns the hash of a package's archive.
func (c *Channel) SHA256(name, version string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return fmt.Sprintf("%x", sha256.Sum256(c.archives[name+"-"+version+"-0.conda"]))
}

// Downloads counts the archives that have been served.
func (c *Channel) Downloads() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.downloads
}

func (c *Channel) serve(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch name := path.Base(r.URL.Path); {
	case r.URL.Path == "/noarch/repodata.json":
		_ = json.NewEncoder(w).Encode(map[string]any{"packages.conda": c.records})
	case name == "repodata.json":
		_, _ = w.Write([]byte(`{"packages": {}}`))
	case c.archives[name] != nil:
		c.downloads++
		_, _ = w.Write(c.archives[name])
	default:
		http.NotFound(w, r)
	}
}

func (c *Channel) pack(stem string, p Package, record map[string]any) []byte {
	paths := []map[string]any{}
	for name, content := range p.Files {
		paths = append(paths, map[string]any{
			"_path": name, "path_type": "hardlink", "size_in_bytes": len(content), "sha256": fmt.Sprintf("%x", sha256.Sum256([]byte(content))),
			"prefix_placeholder": Prefix, "file_mode": "text",
		})
	}
	info := map[string]string{"info/index.json": c.json(record), "info/paths.json": c.json(map[string]any{"paths": paths, "paths_version": 1})}
	var archive bytes.Buffer
	outer := zip.NewWriter(&archive)
	for name, content := range map[string][]byte{
		"metadata.json": []byte(`{"conda_pkg_format_version": 2}`), "info-" + stem + ".tar.zst": c.tar(info), "pkg-" + stem + ".tar.zst": c.tar(p.Files),
	} {
		size := uint64(len(content))
		file, err := outer.CreateRaw(&zip.FileHeader{Name: name, CRC32: crc32.ChecksumIEEE(content), CompressedSize64: size, UncompressedSize64: size})
		require.NoError(c.t, err)
		_, err = file.Write(content)
		require.NoError(c.t, err)
	}
	require.NoError(c.t, outer.Close())
	return archive.Bytes()
}

func (c *Channel) json(value any) string {
	text, err := json.Marshal(value)
	require.NoError(c.t, err)
	return string(text)
}

func (c *Channel) tar(files map[string]string) []byte {
	var plain bytes.Buffer
	archive := tar.NewWriter(&plain)
	for name, content := range files {
		require.NoError(c.t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}))
		_, err := archive.Write([]byte(content))
		require.NoError(c.t, err)
	}
	require.NoError(c.t, archive.Close())
	packer, err := zstd.NewWriter(nil)
	require.NoError(c.t, err)
	return packer.EncodeAll(plain.Bytes(), nil)
}
