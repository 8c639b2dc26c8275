package proof

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"unicode/utf8"
)

// The reasons for which a proof is refused.
var (
	ErrWrongKey    = errors.New("the proof was not signed by this key")
	ErrSignature   = errors.New("the signature does not match")
	ErrSubject     = errors.New("the proof's subject is not its manifest's head")
	ErrFileChanged = errors.New("a file was changed after signing")
	ErrFileMissing = errors.New("a file is missing")
	ErrFileAdded   = errors.New("a file was added after signing")
	ErrTooLarge    = errors.New("the proof is too large")
	ErrMalformed   = errors.New("the proof is malformed")
)

var (
	errTooManyFiles = fmt.Errorf("%w: it has more than %d files", ErrTooLarge, MaxFiles)
	errNoBundle     = fmt.Errorf("%w: there is no %s, so this is not a proof's folder", ErrFileMissing, BundleFile)
)

func errTooLarge(name string, limit int) error {
	return fmt.Errorf("%w: %q is over %d MiB", ErrTooLarge, name, limit>>20)
}

// Verify checks, offline, that the folder is exactly what one of the keys signed, and returns its statement. Only a
// .git at the top is ignored, so that a proof's ref can be checked out. Links are never followed.
//
// It says nothing of the verdict, nor of whether [Statement.Head] is the commit that the caller has in mind.
func Verify(folder fs.FS, keys ...PublicKey) (*Statement, error) {
	top, err := fs.ReadDir(folder, ".")
	if err != nil {
		return nil, fmt.Errorf("read the proof's folder: %w", err)
	}
	i := slices.IndexFunc(top, func(entry fs.DirEntry) bool { return entry.Name() == BundleFile })
	if i < 0 {
		return nil, errNoBundle
	}
	return verify(regular(folder, BundleFile, top[i], MaxBundleSize), keys, func(unseen checklist) error {
		return fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return fmt.Errorf("read the proof's folder: %w", err)
			case name == ".git" && entry.IsDir():
				return fs.SkipDir
			case name == ".git" || name == BundleFile || entry.IsDir() && utf8.ValidString(name):
				return nil
			}
			return unseen.tick(name, regular(folder, name, entry, MaxFileSize))
		})
	})
}

// Verify is [Verify] for a proof in memory.
func (f Files) Verify(keys ...PublicKey) (*Statement, error) { return f.sources().Verify(keys...) }

// Verify is [Verify] for a proof that is kept elsewhere.
func (s Sources) Verify(keys ...PublicKey) (*Statement, error) {
	bundle, ok := s[BundleFile]
	if !ok {
		return nil, errNoBundle
	}
	return verify(bundle, keys, func(unseen checklist) error {
		for _, name := range slices.Sorted(maps.Keys(s)) {
			if name == BundleFile {
				continue
			}
			if err := unseen.tick(name, s[name]); err != nil {
				return err
			}
		}
		return nil
	})
}

// verify returns the statement in proof.json, once tickAll has ticked off every other file that is there. Nothing in
// the payload is read before its signature is checked.
func verify(source Source, keys []PublicKey, tickAll func(checklist) error) (*Statement, error) {
	content, err := source()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	bundle, err := io.ReadAll(io.LimitReader(content, MaxBundleSize+1))
	if err != nil {
		return nil, fmt.Errorf("read the proof: %w", err)
	}
	statement, err := unseal(bundle, keys)
	if err != nil {
		return nil, err
	}
	m, err := parseStatement(statement)
	if err != nil {
		return nil, err
	}
	if len(m.Files) > MaxFiles {
		return nil, errTooManyFiles
	}
	unseen := checklist(maps.Clone(m.Files))
	if err := tickAll(unseen); err != nil {
		return nil, err
	}
	if len(unseen) > 0 {
		return nil, fmt.Errorf("%w: %q", ErrFileMissing, slices.Min(slices.Collect(maps.Keys(unseen))))
	}
	return m, nil
}

// A checklist holds the hashes of the files that have not been seen yet.
type checklist map[string]string

func (c checklist) tick(name string, source Source) error {
	want, listed := c[name]
	if !listed {
		return fmt.Errorf("%w: %q", ErrFileAdded, name)
	}
	got, err := measure(name, source, func(content io.Reader) error {
		_, err := io.Copy(io.Discard, content)
		return err
	})
	if err != nil {
		return err
	}
	if got.sha256 != want {
		return fmt.Errorf("%w: %q", ErrFileChanged, name)
	}
	delete(c, name)
	return nil
}

// regular looks before it opens: a link could lead anywhere, and a pipe would block.
func regular(folder fs.FS, name string, entry fs.DirEntry, limit int) Source {
	return func() (io.ReadCloser, error) {
		if !entry.Type().IsRegular() {
			return nil, fmt.Errorf("%w: %q is not a regular file", ErrFileChanged, name)
		}
		if info, err := entry.Info(); err == nil && info.Size() > int64(limit) {
			return nil, errTooLarge(name, limit)
		}
		file, err := folder.Open(name)
		if err != nil {
			return nil, fmt.Errorf("read the proof: %w", err)
		}
		return file, nil
	}
}
