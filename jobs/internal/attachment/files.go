package attachment

import (
	"context"
	"errors"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/forge"
	"github.com/errand-bot/errand/jobs/internal/invisible"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/textfile"
)

// GitHub keeps a file below /user-attachments, and older ones below their repository.
var fileURL = regexp.MustCompile(`https?://[\w.:-]+/(?:user-attachments|[\w.-]+/[\w.-]+)/files/\d+/[\w.%+~-]*[\w%]`)

// notText are the extensions of the files that GitHub takes and that need not be fetched to be refused.
var notText = []string{".zip", ".gz", ".tgz", ".pdf", ".docx", ".pptx", ".xlsx", ".xls", ".odt", ".ods", ".odp", ".dmp", ".mp4", ".mov", ".webm"}

// ErrNotText means that an attached file is an archive, a document or the like.
var ErrNotText = errors.New("it is not a text file")

// FileURLs lists the files on a repository's GitHub that a text links to, each once.
func FileURLs(pages forge.Pages, text string) []string {
	home, _ := url.Parse(pages.WebURL())
	seen := map[string]bool{}
	return slices.DeleteFunc(fileURL.FindAllString(text, -1), func(address string) bool {
		repeated := seen[address]
		seen[address] = true
		return repeated || home == nil || !strings.HasPrefix(address, home.Scheme+"://"+home.Host+"/")
	})
}

// FileName is how people are told of a file. Its number tells two of one name apart.
func FileName(address string) string {
	return plaintext.ClipEnd(address[strings.LastIndex(address, "/files/")+1:], 100)
}

// ReadFile fetches a text file, without the characters that nobody can see.
func ReadFile(ctx context.Context, pages forge.Pages, address string) (string, error) {
	if slices.Contains(notText, strings.ToLower(path.Ext(address))) {
		return "", ErrNotText
	}
	data, err := pages.DownloadFile(ctx, address)
	if err != nil {
		return "", err
	}
	// As git judges it. A log may well have a stray byte further down, or be in an older encoding.
	const sniffed = 8000
	if strings.ContainsRune(textfile.Decode(data[:min(len(data), sniffed)]), 0) {
		return "", ErrNotText
	}
	text, _ := textfile.Read(data)
	return invisible.Remove(text), nil
}
