package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/errand-bot/errand/sandbox"
)

// Blobs stores warm caches under keys that start with [CachePrefix]. Any of them may be deleted at any time.
type Blobs interface {
	// Put stores all of the content or, if reading it fails, nothing.
	Put(ctx context.Context, key string, content io.Reader) error
	// Open fails with fs.ErrNotExist for a key with no blob.
	Open(ctx context.Context, key string) (io.ReadCloser, error)
}

// CachePrefix is the folder of all warm caches. Below it are the format's version and a folder for each repository.
const CachePrefix = "caches"

const cacheTimeout = 10 * time.Minute

// cacheDirs are the folders under home whose content is named by hash or version, and so cannot go stale.
var cacheDirs = []string{
	".cache/go-build", "go/pkg/mod", ".npm/_cacache", ".cache/node/corepack", ".local/share/pnpm/store", ".cache/yarn",
	".yarn/berry/cache", ".cache/pip", ".cache/uv", ".cache/pypoetry/artifacts", ".cache/pypoetry/cache",
	".cargo/registry", ".cargo/git", ".bicep/br", ".m2/repository", ".nuget/packages",
}

const (
	packCaches = `for dir; do shift; if [ -d "$dir" ]; then set -- "$@" "$dir"; fi; done
exec tar -cf - -T /dev/null "$@"`
	dropCaches = `for dir; do if [ -e "$dir" ]; then chmod -R u+w "$dir"; rm -rf "$dir" || exit; fi; done`
)

// cacheKey includes the mirror, whose key is the repository's identity: a name can pass to another repository.
// It also tells a later job whether the caches may hold a private registry's downloads.
func (b *Bench) cacheKey(private bool) string {
	source := b.source
	return fmt.Sprintf("%s/1/%s/%s.tar.zst", CachePrefix,
		digest(source.Repo.Share().GuestPath), digest(source.Base, source.Policy, private))
}

// ExportCaches saves the home folder's download and build caches, so that later benches for the same repository, base
// and policy start with them. Call it after the base's checks. It does nothing on a bench that started warm itself.
//
// It fails with [ErrNotBase] unless the bench is a check's, was opened at its Base alone, and has had no shell, file
// write, switch, merge or command with a secret. Any other failure costs only time, so log it and go on.
func (b *Bench) ExportCaches(ctx context.Context) error {
	config := b.factory.config
	if !b.onlyBase.Load() {
		return ErrNotBase
	}
	if config.Caches == nil || b.seeded {
		return nil
	}
	reader, writer := io.Pipe()
	packed := make(chan error, 1)
	go func() {
		err := b.packCaches(ctx, writer)
		writer.CloseWithError(err)
		packed <- err
	}()
	err := config.Caches.Put(ctx, b.cacheKey(b.factory.Record().PrivateRegistry), reader)
	reader.CloseWithError(err)
	if err = cmp.Or(<-packed, err); err != nil {
		return fmt.Errorf("export the caches: %w", err)
	}
	return nil
}

func (b *Bench) packCaches(ctx context.Context, w io.Writer) error {
	packer, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	limited := &cacheLimit{w: packer, max: b.factory.config.MaxCacheBytes}
	err = b.onCaches(ctx, sandbox.Command{Args: cacheScript(packCaches), Stdout: limited})
	if !b.onlyBase.Load() {
		return ErrNotBase
	}
	return cmp.Or(err, packer.Close())
}

// seedCaches unpacks warm caches into a new workspace. A seed that cannot be used leaves the bench cold.
func (b *Bench) seedCaches(ctx context.Context) error {
	caches := b.factory.config.Caches
	if caches == nil || b.source.Base == "" {
		return nil
	}
	if _, err := b.box.Stat(ctx, stateDir+"/git"); !sandbox.IsCode(err, sandbox.CodeNotFound) {
		return onlyFatal(err)
	}
	seed, err := caches.Open(ctx, b.cacheKey(false))
	if errors.Is(err, fs.ErrNotExist) {
		if seed, err = caches.Open(ctx, b.cacheKey(true)); err == nil {
			b.factory.note(func(r *Record) { r.PrivateRegistry = true })
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		defer seed.Close()
		err = b.unpackCaches(ctx, seed)
	}
	if b.seeded = err == nil; b.seeded {
		b.factory.say("Starting with the base's warm caches.")
		return nil
	}
	b.factory.say("Starting cold, as the warm caches could not be used: %v", err)
	return b.onCaches(ctx, sandbox.Command{Args: cacheScript(dropCaches)})
}

func (b *Bench) unpackCaches(ctx context.Context, seed io.Reader) error {
	unpacker, err := zstd.NewReader(seed, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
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
	err = b.onCaches(ctx, sandbox.Command{Args: []string{"sh", "-c", "tar -xf - && cat >/dev/null"}, Stdin: reader})
	reader.Close()
	return cmp.Or(err, <-unpacked)
}

func cacheScript(script string) []string {
	return append([]string{"sh", "-c", script, "errand"}, cacheDirs...)
}

func (b *Bench) onCaches(ctx context.Context, command sandbox.Command) error {
	complaints := newOutput(io.Discard, 4<<10)
	command.Dir, command.Stderr, command.Timeout = sandbox.Home, complaints, cacheTimeout
	result, err := b.box.Run(ctx, command)
	if err == nil && result.ExitCode != 0 {
		return fmt.Errorf("exit code %d: %s", result.ExitCode, lastLines(complaints.bytes()))
	}
	return err
}

type cacheLimit struct {
	w            io.Writer
	max, written int64
}

func (l *cacheLimit) Write(p []byte) (int, error) {
	if l.written += int64(len(p)); l.written > l.max {
		return 0, fmt.Errorf("they are over the limit of %d bytes", l.max)
	}
	return l.w.Write(p)
}
