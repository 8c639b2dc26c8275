package delta

import (
	"archive/tar"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Written sums up an archive.
type Written struct {
	// Entries counts what was changed or deleted.
	Entries int
	// LeftOut are the paths that could not be read, or that there was no room for.
	LeftOut []string
}

// Write archives what differs from the marks in the file of that name. If the files come to more than maxBytes, the
// largest are left out. Sockets, FIFOs and devices always are.
func Write(scope Scope, root *os.Root, name string, maxBytes int64, w io.Writer) (Written, error) {
	changed, deleted, unreadable := scope.compare(readMarks(root, name))
	written := Written{LeftOut: unreadable}
	tooLarge := overflow(changed, maxBytes)

	archive := tar.NewWriter(w)
	if err := archive.WriteHeader(note(formatEntry, versionRecord, formatVersion)); err != nil {
		return written, err
	}
	for _, full := range deleted {
		if err := archive.WriteHeader(note(full[1:], deletedRecord, "true")); err != nil {
			return written, err
		}
		written.Entries++
	}
	for _, c := range changed {
		if tooLarge[c.full] {
			written.LeftOut = append(written.LeftOut, c.full)
			continue
		}
		header, content, err := scope.open(c)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			written.LeftOut = append(written.LeftOut, c.full)
			continue
		}
		if err := writeEntry(archive, header, content); err != nil {
			return written, err
		}
		written.Entries++
	}
	return written, archive.Close()
}

func note(name, key, value string) *tar.Header {
	return &tar.Header{Name: name, Typeflag: tar.TypeReg, Format: tar.FormatPAX, PAXRecords: map[string]string{key: value}}
}

// overflow returns the largest files, as many as must go for the others to fit.
func overflow(changed []change, maxBytes int64) map[string]bool {
	left := map[string]bool{}
	for _, c := range slices.SortedFunc(slices.Values(changed), func(a, b change) int { return cmp.Compare(a.size(), b.size()) }) {
		maxBytes -= c.size()
		if maxBytes < 0 {
			left[c.full] = true
		}
	}
	return left
}

// open describes a change. The content is nil for all but a file.
func (s Scope) open(c change) (header *tar.Header, content *os.File, err error) {
	mode, folder := c.mode(), s.locate(c.full)
	header = &tar.Header{Name: c.full[1:], Mode: int64(mode.Perm()), ModTime: time.Unix(0, c.Modified), Format: tar.FormatPAX, Typeflag: tar.TypeDir}
	if mode.IsDir() {
		return header, nil, nil
	}
	err = descend(s.Folders[folder], strings.Split(c.full[len(folder)+1:], "/"), func(dir *os.Root, name string) (err error) {
		if !mode.IsRegular() {
			header.Typeflag = tar.TypeSymlink
			header.Linkname, err = dir.Readlink(name)
			return err
		}
		defer unlock(dir, name, mode, 0o400)()
		header.Typeflag = tar.TypeReg
		header.Size = c.size()
		content, err = dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may be a FIFO by now
		return err
	})
	return header, content, err
}

func writeEntry(archive *tar.Writer, header *tar.Header, content *os.File) error {
	if content == nil {
		return archive.WriteHeader(header)
	}
	defer content.Close()
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	// A process that still runs may have shortened the file.
	_, err := io.CopyN(archive, io.MultiReader(content, zeros{}), header.Size)
	return err
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}
