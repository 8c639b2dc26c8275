package docker

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/image"
)

const (
	// userID is the sandbox's user and group, whichever the image names.
	userID = 65123

	preparedName = "errand-prepared"
	// layerVersion changes with the content of the layer that prepare adds.
	layerVersion = 1
	baseLabel    = "errand.base"
)

// prepare returns an image that is the operator's with one more layer: the guest, an account, and folders of that
// account's, from which new volumes take their owner. It is made once for each image and build of Errand.
func (b *Backend) prepare(ctx context.Context, reference string) (string, error) {
	var base struct{ ID, Architecture string }
	if err := b.engine.call(ctx, http.MethodGet, "/images/"+reference+"/json", nil, &base); isStatus(err, http.StatusNotFound) {
		return "", sandbox.Errorf(sandbox.CodeUnavailable, "start",
			"the Docker engine has no image %s; run `docker pull %[1]s`, or build it", reference)
	} else if err != nil {
		return "", err
	}
	guest := cmp.Or(b.config.Guest, image.DefaultGuest)
	copied := b.program != nil && b.program.Static && b.program.RunsOn(base.Architecture)
	if copied {
		guest = b.program.Digest
	}
	tag := fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendln(nil, layerVersion, b.config.Owner, reference, base.ID, guest)))
	name := preparedName + ":" + tag

	b.preparing.Lock()
	defer b.preparing.Unlock()
	if err := b.engine.call(ctx, http.MethodGet, "/images/"+name+"/json", nil, nil); !isStatus(err, http.StatusNotFound) {
		return name, err
	}
	labels := map[string]string{ownerLabel: b.config.Owner, baseLabel: reference}
	var scratch struct{ ID string }
	request := containerConfig{Image: base.ID, Entrypoint: []string{image.GuestPath}, Labels: labels}
	if err := b.engine.call(ctx, http.MethodPost, "/containers/create", request, &scratch); err != nil {
		return "", err
	}
	err := b.addLayer(ctx, scratch.ID, guest, copied)
	if err == nil {
		b.dropPrepared(ctx, reference)
		err = b.engine.call(ctx, http.MethodPost, "/commit?container="+scratch.ID+"&repo="+preparedName+"&tag="+tag, struct{}{}, nil)
	}
	return name, errors.Join(err, b.removeContainer(context.WithoutCancel(ctx), scratch.ID))
}

// dropPrepared removes what was prepared from earlier versions. The engine keeps an image that is in use.
func (b *Backend) dropPrepared(ctx context.Context, reference string) {
	var images []struct{ ID string }
	query := labelled(ownerLabel+"="+b.config.Owner, baseLabel+"="+reference)
	_ = b.engine.call(ctx, http.MethodGet, "/images/json?"+query, nil, &images) // they only take space
	for _, old := range images {
		_ = b.engine.remove(ctx, "/images/"+old.ID)
	}
}

func (b *Backend) addLayer(ctx context.Context, container, guest string, copied bool) error {
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	var failures []error
	add := func(header tar.Header, content io.Reader) {
		header.Name = header.Name[1:]
		failures = append(failures, archive.WriteHeader(&header))
		if content != nil {
			_, err := io.Copy(archive, content)
			failures = append(failures, err)
		}
	}
	for _, folder := range image.Folders {
		add(tar.Header{Typeflag: tar.TypeDir, Name: folder.Path, Mode: 0o755, Uid: userID, Gid: userID}, nil)
	}
	for name, line := range map[string]string{"/etc/passwd": image.PasswdLine(userID, userID), "/etc/group": image.GroupLine(userID)} {
		content, err := b.readFile(ctx, container, name)
		if err != nil {
			return err
		}
		content = append([]byte(line), content...) // first, so that it wins over an account of the same name
		add(tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))}, bytes.NewReader(content))
	}
	if copied {
		add(tar.Header{Name: image.GuestPath, Mode: 0o755, Size: b.program.Size}, b.program.Content())
	} else {
		err := b.engine.call(ctx, http.MethodHead, archivePath(container, guest), nil, nil)
		if isStatus(err, http.StatusNotFound) {
			return sandbox.Errorf(sandbox.CodeUnavailable, "start", "the image has no guest at %s; copy a Linux build of "+
				"this version of Errand there, or run a static Linux build of the image's architecture as the server", guest)
		}
		failures = append(failures, err)
		add(tar.Header{Typeflag: tar.TypeSymlink, Name: image.GuestPath, Linkname: guest}, nil)
	}
	if err := errors.Join(append(failures, archive.Close())...); err != nil {
		return err
	}
	return b.engine.call(ctx, http.MethodPut, archivePath(container, "/"), &layer, nil)
}

// readFile returns nothing for a file that is missing.
func (b *Backend) readFile(ctx context.Context, container, name string) ([]byte, error) {
	body, err := b.engine.open(ctx, http.MethodGet, archivePath(container, name), nil, nil)
	if isStatus(err, http.StatusNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer body.Close()
	archive := tar.NewReader(body)
	if _, err := archive.Next(); err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	return io.ReadAll(archive)
}

func archivePath(container, name string) string {
	return "/containers/" + container + "/archive?path=" + url.QueryEscape(name)
}
