package githubtest

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"
)

const attachmentsPath = "/user-attachments/assets/"

// stored is a job log or an attachment on the storage host.
type stored struct {
	contentType string
	content     []byte
	private     bool
}

// Attach uploads an image and returns the address to put in a body. On a private repository that address gives 404,
// even to a token; the image is reached through the short-lived address in body_html.
func (r *Repo) Attach(image []byte) string {
	s := r.server
	defer s.change()()
	id := newGUID()
	s.stored[imagePath(id)] = stored{
		contentType: http.DetectContentType(image), content: bytes.Clone(image), private: r.private,
	}
	return s.webURL + attachmentsPath + id
}

// imagePath has the shape of GitHub's: two numbers, then the attachment's id.
func imagePath(id string) string { return "/1/1-" + id + ".png" }

func newGUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // never fails
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// signedURL is an address on the storage host that works for a while, without credentials.
func (s *Server) signedURL(path string, lifetime time.Duration) string {
	return s.storageURL + path + "?jwt=" + s.grant(path, s.now().Add(lifetime).Unix())
}

func (s *Server) grant(path string, expiry int64) string {
	mac := hmac.New(sha256.New, []byte(s.secret))
	fmt.Fprint(mac, path, expiry)
	return fmt.Sprintf("%d.%x", expiry, mac.Sum(nil))
}

func (c *call) redirectToStorage(path string) error {
	c.header.Set("Location", c.signedURL(path, time.Minute))
	c.status = http.StatusFound
	return nil
}

func (c *call) serveAttachment() error {
	if strings.HasPrefix(c.path, filesPath) && c.request.Method == http.MethodGet {
		return c.serveFile()
	}
	id, ok := strings.CutPrefix(c.path, attachmentsPath)
	if !ok || c.request.Method != http.MethodGet {
		return c.unknownRoute()
	}
	if image, ok := c.stored[imagePath(id)]; !ok || image.private {
		return errNotFound
	}
	return c.redirectToStorage(imagePath(id))
}

func (c *call) serveStorage() error {
	if c.request.Header.Get("Authorization") != "" {
		c.complain("credentials were sent to the storage host")
		return refuse(http.StatusUnauthorized, "Server failed to authenticate the request.")
	}
	file, ok := c.stored[c.path]
	if !ok || c.request.Method != http.MethodGet {
		return c.unknownRoute()
	}
	prefix, _, _ := strings.Cut(c.query("jwt"), ".")
	expiry, _ := strconv.ParseInt(prefix, 10, 64) // anything else gives another grant
	if c.query("jwt") != c.grant(c.path, expiry) || c.now().Unix() > expiry {
		return refuse(http.StatusForbidden, "The signature is wrong or has expired.")
	}
	c.header.Set("Content-Type", file.contentType)
	_, err := c.Write(file.content)
	return err
}

// addHTML gives body_html to each object of a reply that has a body, if the request asks for GitHub's "full" media type.
func (c *call) addHTML(reply any) {
	accept := c.request.Header.Get("Accept")
	if strings.Contains(accept, ".html") || strings.Contains(accept, ".text") {
		c.complain("the media type %s is not implemented", accept)
	}
	if !strings.Contains(accept, ".full") {
		return
	}
	items, _ := reply.([]object)
	if one, ok := reply.(object); ok {
		items = []object{one}
	}
	for _, item := range items {
		if body, ok := item["body"]; ok {
			text, _ := body.(string) // an empty body is null
			item["body_html"] = c.renderHTML(text)
		}
	}
}

var (
	markdownRenderer = goldmark.New(
		goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(goldmarkhtml.WithUnsafe()))
	htmlComment   = regexp.MustCompile(`(?s)<!--.*?-->`)
	attachmentURL = regexp.MustCompile(`http://[\d.:]+` + attachmentsPath + `([0-9a-f-]{36})`)
)

// renderHTML comes near to GitHub's HTML: comments are dropped and attachments get signed addresses, but other HTML
// is not sanitized.
func (s *Server) renderHTML(text string) string {
	var rendered strings.Builder
	if err := markdownRenderer.Convert([]byte(text), &rendered); err != nil {
		s.problem("render Markdown: %v", err)
	}
	page := htmlComment.ReplaceAllString(rendered.String(), "")
	return attachmentURL.ReplaceAllStringFunc(page, func(url string) string {
		path := imagePath(attachmentURL.FindStringSubmatch(url)[1])
		if _, ok := s.stored[path]; !ok {
			return url
		}
		return html.EscapeString(s.signedURL(path, 5*time.Minute))
	})
}
