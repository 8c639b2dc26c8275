package workspace

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/errand-bot/errand/jobs/internal/blob"
)

// CachePrefix is the folder of all warm caches. Below it are the format's version, a folder for each repository, one
// for each combination of recipe and toolchain, and there the layers, whose names start with their commits.
// Any of them may be deleted at any time.
const CachePrefix = "caches"

const cacheVersion = 4

// The kinds of layer, as the endings of their keys.
const (
	setUpLayer     = ".set-up"    // all that set-up wrote
	downloadsLayer = ".downloads" // the package managers' caches, as the base's set-up left them
	builtLayer     = ".built"     // the caches that the base's checks filled
	startedLayer   = ".started"   // empty: it says that set-up, the tools and the services worked
)

const (
	// keptLayers is how many of a kind one folder keeps, for the jobs that are still on older bases.
	keptLayers = 4
	// toolchainMemory is how long a job may trust what another found of the toolchain, until its own sandbox starts.
	toolchainMemory = 5 * time.Minute
)

// Caches keeps the warm set-ups and build caches of all jobs. It is safe for concurrent use.
type Caches struct {
	blobs blob.Store

	mu sync.Mutex
	// making has a channel for each key whose layer is being made. It is closed when that ends.
	making     map[string]chan struct{}
	toolchains map[string]sighting
}

type sighting struct {
	digest string
	at     time.Time
}

// NewCaches returns the caches that are kept in blobs.
func NewCaches(blobs blob.Store) *Caches {
	return &Caches{blobs: blobs, making: map[string]chan struct{}{}, toolchains: map[string]sighting{}}
}

// A layer is stored as one line of JSON, and then an archive, compressed with zstd. A set-up's archive is a
// [sandbox.Sandbox.Snapshot], and that of caches is made by tar in the home folder.
type layer struct {
	key string

	Version int `json:"version"`
	// Commit is the one whose code made the layer.
	Commit string `json:"commit"`
	// Hosts and Secrets are what a job must have been granted to be given the layer.
	Hosts           []string `json:"hosts,omitempty"`
	Secrets         []string `json:"secrets,omitempty"`
	PrivateRegistry bool     `json:"private_registry,omitempty"`

	// Over has the keys of the caches on which a set-up ran. It is of no use without them.
	Over []string `json:"over,omitempty"`
	// Made has the paths of the checkout that a set-up added, changed or deleted. It is nil if they are not known.
	Made []string `json:"made"`

	// Caches are those of cacheDirs that the archive holds, and Files counts the downloads in them.
	Caches []string `json:"caches,omitempty"`
	Files  int      `json:"files,omitempty"`
	// Since is when the oldest of the caches that went into this one started out empty.
	Since time.Time `json:"since,omitzero"`
	// MayMissFiles lists the compilers' caches that may not notice a change to a file which the sources include.
	MayMissFiles []string `json:"may_miss_files,omitempty"`
}

// candidates returns the keys of a folder's layers of one kind: those of the commit first, then the newest.
func (c *Caches) candidates(ctx context.Context, folder, kind, commit string) ([]string, error) {
	keys, err := c.blobs.List(ctx, folder)
	keys = slices.DeleteFunc(keys, func(key string) bool { return !strings.HasSuffix(key, kind) })
	blob.SortNewestFirst(ctx, c.blobs, keys)
	own := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !isOf(key, commit) })
	return append(own, slices.DeleteFunc(keys, func(key string) bool { return isOf(key, commit) })...), err
}

func layerKey(folder, commit, variant, kind string) string {
	return folder + "/" + commit + "-" + variant + kind
}

func isOf(key, commit string) bool { return strings.HasPrefix(path.Base(key), commit+"-") }

// read returns a layer's description. If use is not nil, it is given the archive.
func (c *Caches) read(ctx context.Context, key string, use func(archive io.Reader) error) (*layer, error) {
	stored, err := c.blobs.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	content := bufio.NewReader(stored)
	line, err := content.ReadBytes('\n')
	l := &layer{key: key}
	if err = cmp.Or(err, json.Unmarshal(line, l)); err != nil || use == nil {
		return l, err
	}
	unpacker, err := zstd.NewReader(content, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer unpacker.Close()
	reader, writer := io.Pipe()
	unpacked := make(chan error, 1)
	go func() {
		_, err := io.Copy(writer, unpacker)
		writer.Close()
		unpacked <- err
	}()
	// tar takes an archive that is cut between two files for a whole one, so the stream's own end is checked too.
	err = use(reader)
	reader.Close()
	return l, cmp.Or(err, <-unpacked)
}

// write stores a layer with the archive that pack makes.
func (c *Caches) write(ctx context.Context, l *layer, maxBytes int64, pack func(archive io.Writer) error) error {
	l.Version = cacheVersion
	return blob.WriteFrom(ctx, c.blobs, l.key, func(stored io.Writer) error {
		if err := json.NewEncoder(stored).Encode(l); err != nil {
			return err
		}
		return compress(stored, func(archive io.Writer) error { return pack(atMost(archive, maxBytes)) })
	})
}

func compress(to io.Writer, write func(io.Writer) error) error {
	packer, err := zstd.NewWriter(to, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	return cmp.Or(write(packer), packer.Close())
}

// prune deletes the layers that a new one makes too many.
func (c *Caches) prune(ctx context.Context, l *layer) error {
	keys, err := c.candidates(ctx, path.Dir(l.key), path.Ext(l.key), l.Commit)
	for _, key := range keys[min(len(keys), keptLayers):] {
		err = errors.Join(err, c.blobs.Delete(ctx, key))
	}
	return err
}

// turn waits until no other workspace of this server is making the layer. Done may be called more than once.
func (c *Caches) turn(ctx context.Context, key string) (done func(), err error) {
	for {
		c.mu.Lock()
		other, busy := c.making[key]
		if !busy {
			mine := make(chan struct{})
			c.making[key] = mine
			c.mu.Unlock()
			return sync.OnceFunc(func() {
				c.mu.Lock()
				defer c.mu.Unlock()
				delete(c.making, key)
				close(mine)
			}), nil
		}
		c.mu.Unlock()
		select {
		case <-other:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// recall returns the digest of the toolchain with which a recipe was lately seen to work, or "".
func (c *Caches) recall(recipe string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, seen := range c.toolchains {
		if time.Since(seen.at) > toolchainMemory {
			delete(c.toolchains, key)
		}
	}
	return c.toolchains[recipe].digest
}

func (c *Caches) remember(recipe, toolchain string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.toolchains[recipe] = sighting{toolchain, time.Now()}
}

func cacheFolder(repository, key string) string {
	return fmt.Sprintf("%s/%d/%s/%s", CachePrefix, cacheVersion, repository, key)
}
