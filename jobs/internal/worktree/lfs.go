package worktree

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// lfsFilter stands in for git-lfs in a sandbox, which need not have it.
//
//go:embed lfs.sh
var lfsFilter string

const (
	// maxLFSBytes bounds the files of one commit, of which every sandbox holds two copies.
	maxLFSBytes = 1 << 30
	// lfsBatch is as many objects as GitHub takes in one request.
	lfsBatch     = 100
	lfsMediaType = "application/vnd.git-lfs+json"
)

// lfsObject is a file's content, as a pointer names it.
type lfsObject struct {
	OID  string `json:"oid"`
	Size int64  `json:"size"`
}

// name is the object's place in a store of git-lfs.
func (o lfsObject) name() string { return path.Join("objects", o.OID[:2], o.OID[2:4], o.OID) }

// plainPointer matches the one spelling that the filter can write again.
var plainPointer = regexp.MustCompile(`\Aversion https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\nsize ([1-9]\d{0,14})\n\z`)

// lfsStore is beside the mirror, whose inventory would otherwise have to cover it.
func (m *Mirror) lfsStore() string { return strings.TrimSuffix(m.dir, ".git") + ".lfs" }

// fetchLFS returns the objects of a commit that the server has, and the paths of those that it could not get. The
// caller holds the links' lock.
func (r *Repo) fetchLFS(ctx context.Context, commit string) (objects []lfsObject, pointers []string, err error) {
	named, pointers, err := r.lfsPointers(ctx, commit)
	if err != nil {
		return nil, nil, err
	}
	var (
		wanted, missing []lfsObject
		total           int64
	)
	// The smallest come first, so that the limit leaves out as few as it can.
	for _, o := range slices.SortedFunc(maps.Keys(named), func(a, b lfsObject) int { return cmp.Or(cmp.Compare(a.Size, b.Size), cmp.Compare(a.OID, b.OID)) }) {
		total += o.Size
		if total > maxLFSBytes {
			pointers = append(pointers, named[o]...)
			continue
		}
		wanted = append(wanted, o)
		if _, tried := r.links.objects[o]; !tried && !r.mirror.holds(o) {
			missing = append(missing, o)
		}
	}
	for batch := range slices.Chunk(missing, lfsBatch) {
		// What does not come stays a pointer.
		_ = r.links.Home.Fetching(ctx, func(remote Remote) error { return r.mirror.download(ctx, remote, batch) })
	}
	if ctx.Err() != nil {
		return nil, nil, ctx.Err()
	}
	for _, o := range wanted {
		if _, tried := r.links.objects[o]; !tried {
			r.links.objects[o] = r.mirror.holds(o)
		}
		if r.links.objects[o] {
			objects = append(objects, o)
		} else {
			pointers = append(pointers, named[o]...)
		}
	}
	slices.Sort(pointers)
	return objects, pointers, nil
}

// lfsPointers returns the paths of each object that a commit points to, and those of pointers that are spelt oddly.
func (r *Repo) lfsPointers(ctx context.Context, commit string) (named map[lfsObject][]string, odd []string, err error) {
	entries := map[string]Entry{}
	err = r.EachFile(ctx, commit, func(file File) {
		if file.Mode.isFile() {
			entries[file.Path] = file.Entry
		}
	})
	if err != nil {
		return nil, nil, err
	}
	attributes, err := r.attributes(ctx, commit, slices.Collect(maps.Keys(entries)), "filter")
	if err != nil {
		return nil, nil, err
	}
	named = map[lfsObject][]string{}
	for name, of := range attributes {
		if of["filter"] != "lfs" {
			continue
		}
		content, err := r.blobUpTo(entries[name].ID, maxPointerBytes)
		if err != nil && !errors.As(err, new(*LimitError)) {
			return nil, nil, err
		}
		if found := plainPointer.FindSubmatch(content); found != nil {
			size, _ := strconv.ParseInt(string(found[2]), 10, 64) // the pattern bounds it
			o := lfsObject{string(found[1]), size}
			named[o] = append(named[o], name)
		} else if lfsPointer.Match(content) {
			odd = append(odd, name)
		}
	}
	return named, odd, nil
}

func (m *Mirror) holds(o lfsObject) bool {
	info, err := os.Stat(filepath.Join(m.lfsStore(), o.name()))
	return err == nil && info.Size() == o.Size
}

// keep stores an object, if the content is the one that it names.
func (m *Mirror) keep(o lfsObject, content io.ReadCloser) error {
	defer content.Close()
	name := filepath.Join(m.lfsStore(), o.name())
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	fresh, err := os.CreateTemp(filepath.Dir(name), "tmp_")
	if err != nil {
		return err
	}
	defer os.Remove(fresh.Name())
	sum := sha256.New()
	_, err = io.CopyN(io.MultiWriter(fresh, sum), content, o.Size)
	if err := errors.Join(err, fresh.Sync(), fresh.Close()); err != nil {
		return err
	}
	if fmt.Sprintf("%x", sum.Sum(nil)) != o.OID {
		return fmt.Errorf("the LFS object %s has other content than its name says", o.OID)
	}
	return os.Rename(fresh.Name(), name)
}

// download gets objects from a local repository's own store, or through the batch API beside a remote. A repository's
// .lfsconfig is not read, so its token goes nowhere else.
func (m *Mirror) download(ctx context.Context, remote Remote, objects []lfsObject) error {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	open, err := remote.lfsOpener(ctx, objects)
	if err != nil {
		return err
	}
	var failures []error
	for _, o := range slices.DeleteFunc(slices.Clone(objects), m.holds) {
		content, err := open(o)
		if err == nil {
			err = m.keep(o, content)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// lfsAction says how to download one object.
type lfsAction struct {
	Href   string            `json:"href"`
	Header map[string]string `json:"header"`
}

func (r Remote) lfsOpener(ctx context.Context, objects []lfsObject) (func(lfsObject) (io.ReadCloser, error), error) {
	if r.local() {
		store, err := localPath(ctx, r.URL, "lfs")
		return func(o lfsObject) (io.ReadCloser, error) { return os.Open(filepath.Join(store, o.name())) }, err
	}
	actions, err := r.lfsActions(ctx, objects)
	return func(o lfsObject) (io.ReadCloser, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, actions[o.OID].Href, nil)
		if err != nil {
			return nil, err
		}
		for name, value := range actions[o.OID].Header {
			request.Header.Set(name, value)
		}
		return askLFS(request)
	}, err
}

func (r Remote) lfsActions(ctx context.Context, objects []lfsObject) (map[string]lfsAction, error) {
	body, err := json.Marshal(map[string]any{"operation": "download", "transfers": []string{"basic"}, "objects": objects})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(r.URL, ".git")+".git/info/lfs/objects/batch", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", lfsMediaType)
	request.Header.Set("Content-Type", lfsMediaType)
	if r.Token != nil {
		token, err := r.Token(ctx)
		if err != nil {
			return nil, err
		}
		request.SetBasicAuth("x-access-token", token)
	}
	reply, err := askLFS(request)
	if err != nil {
		return nil, err
	}
	defer reply.Close()
	var batch struct {
		Objects []struct {
			OID     string
			Actions struct{ Download lfsAction }
		}
	}
	err = json.NewDecoder(io.LimitReader(reply, maxListing)).Decode(&batch)
	actions := map[string]lfsAction{}
	for _, o := range batch.Objects {
		actions[o.OID] = o.Actions.Download
	}
	return actions, err
}

// askLFS returns the body of a reply that is in order.
func askLFS(request *http.Request) (io.ReadCloser, error) {
	if request.URL.Host == "" {
		return nil, errors.New("the LFS server offers no download of an object")
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%w: %s did not answer", ErrTemporary, request.URL.Host) // the address holds a signature
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	response.Body.Close()
	kind := ErrRefused
	if response.StatusCode >= http.StatusInternalServerError {
		kind = ErrTemporary
	}
	return nil, fmt.Errorf("%w: %s answered %s", kind, request.URL.Host, response.Status)
}

// sendLFS gives the sandbox the objects of some commits, which its git then writes in the place of their pointers.
func (w *Worktree) sendLFS(ctx context.Context, commits ...string) error {
	wanted := map[string]bool{}
	for _, commit := range commits {
		found, err := w.repo.linked(ctx, commit)
		if err != nil {
			return err
		}
		for _, o := range found.objects {
			wanted[o.name()] = true
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	out, err := w.run(ctx, terminated(slices.Collect(maps.Keys(wanted)), "\n"), "lacking_lfs")
	lacking := slices.DeleteFunc(strings.Fields(out), func(name string) bool { return !wanted[name] })
	if err != nil || len(lacking) == 0 {
		return err
	}
	reader, writer := io.Pipe()
	packed := make(chan struct{})
	go func() {
		defer close(packed)
		writer.CloseWithError(w.repo.mirror.packLFS(writer, lacking))
	}()
	_, err = w.run(ctx, reader, "receive_lfs", lfsFilter)
	reader.Close()
	<-packed
	return err
}

func (m *Mirror) packLFS(to io.Writer, names []string) error {
	archive := tar.NewWriter(to)
	add := func(name string) error {
		file, err := os.Open(filepath.Join(m.lfsStore(), name))
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: info.Size(), ModTime: info.ModTime()}); err != nil {
			return err
		}
		_, err = io.Copy(archive, file)
		return err
	}
	for _, name := range names {
		if err := add(name); err != nil {
			return fmt.Errorf("send a file from Git LFS: %w", err)
		}
	}
	return archive.Close()
}
