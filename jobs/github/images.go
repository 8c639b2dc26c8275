package github

import (
	"context"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

// MaxImageBytes is the most that DownloadImage reads, and GitHub's own limit for an attached image.
const MaxImageBytes = 10 << 20

const imageOp = "download an image"

var (
	attachmentHosts = []string{
		"user-images.githubusercontent.com",
		"private-user-images.githubusercontent.com",
		"github-production-user-asset-6210df.s3.amazonaws.com",
	}
	imageTypes  = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}
	imageSource = regexp.MustCompile(`<img\s(?:[^>]*?\s)?src="([^"]+)"`)
)

// ImageRef is an image and the text that shows it.
type ImageRef struct {
	URL       string // as written in the Markdown
	Issue     int
	CommentID int64 // 0 if the image is in the issue's body
}

// Image is a PNG, JPEG, GIF or WebP file.
type Image struct {
	MediaType string
	Data      []byte
}

// DownloadImage fetches an image attached to an issue or comment. It refuses any host but GitHub's own, and sends no
// token.
func (r *Repo) DownloadImage(ctx context.Context, ref ImageRef) (Image, error) {
	address, err := url.Parse(ref.URL)
	if err != nil || !r.app.servesAttachments(address) {
		return Image{}, &Error{Kind: ErrRejected, Op: imageOp, Message: "only images uploaded to GitHub are read"}
	}
	image, err := r.app.downloadImage(ctx, ref.URL)
	if err == nil {
		return image, nil
	}
	// No token opens a private attachment, but the rendered text has a signed address that works for a few minutes.
	req := request{
		op: imageOp, needs: readThreads, path: issuePath(ref.Issue),
		accept: "application/vnd.github.full+json", field: "body_html",
	}
	if ref.CommentID != 0 {
		req.path = commentPath(ref.CommentID)
	}
	rendered, renderErr := one(ctx, r.send, req, same[string])
	if renderErr != nil {
		return Image{}, renderErr
	}
	asset := strings.TrimSuffix(path.Base(address.Path), path.Ext(address.Path))
	for _, tag := range imageSource.FindAllStringSubmatch(rendered, -1) {
		signed := html.UnescapeString(tag[1])
		if file, _, _ := strings.Cut(signed, "?"); signed != ref.URL && strings.Contains(path.Base(file), asset) {
			return r.app.downloadImage(ctx, signed)
		}
	}
	return Image{}, err
}

func (a *App) servesAttachments(address *url.URL) bool {
	host := strings.ToLower(address.Host)
	// Enterprise Server keeps uploads on a subdomain.
	return sameOrigin(address, a.web) ||
		address.Scheme == "https" && (slices.Contains(attachmentHosts, host) || host == "media."+a.web.Host)
}

// storesAttachments is the wider test for an address that GitHub gave us: its storage may be anywhere in its domain.
func (a *App) storesAttachments(address *url.URL) bool {
	inDomain := strings.HasSuffix("."+strings.ToLower(address.Hostname()), "."+strings.ToLower(a.web.Hostname()))
	return a.servesAttachments(address) || inDomain && address.Scheme == a.web.Scheme
}

func (a *App) downloadImage(ctx context.Context, address string) (Image, error) {
	var image Image
	err := a.download(ctx, imageOp, address, a.storesAttachments, func(body io.Reader) error {
		data, err := io.ReadAll(io.LimitReader(body, MaxImageBytes+1))
		mediaType := http.DetectContentType(data)
		switch {
		case err != nil:
			return err
		case len(data) > MaxImageBytes:
			return &Error{Kind: ErrRejected, Message: fmt.Sprintf("the image is over %d MiB", MaxImageBytes>>20)}
		case !slices.Contains(imageTypes, mediaType):
			return &Error{Kind: ErrRejected, Message: "the file is not a PNG, JPEG, GIF or WebP image"}
		}
		image = Image{MediaType: mediaType, Data: data}
		return nil
	})
	return image, err
}
