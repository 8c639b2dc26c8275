package scan

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/zricethezav/gitleaks/v8/config"
	"github.com/zricethezav/gitleaks/v8/detect"
	"github.com/zricethezav/gitleaks/v8/report"

	"github.com/errand-bot/errand/jobs/internal/secret/redact"
)

const (
	// gitleaks' time grows with the square of a fragment's findings, and one keyword sets a rule on all of it.
	fragmentSize = 64 << 10
	// overlap is longer than any one secret, a private key included.
	overlap = 16 << 10
	// lineSearch is how far a cut may move to meet the start of a line.
	lineSearch = overlap / 4
	// fragmentReach takes in the longest fragment, and a byte to show that it is not the last.
	fragmentReach = fragmentSize + lineSearch + 1
)

// statelessToken is the form of GitHub's installation tokens that gitleaks does not know.
var statelessToken = config.Rule{
	RuleID:   "github-app-token-stateless",
	Regex:    regexp.MustCompile(`ghs_\d+_[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,}`),
	Keywords: []string{"ghs_"},
}

// unmistakable matches the rules that hashes and encoded images do not set off.
var unmistakable = regexp.MustCompile(`^(private-key$|github-|gitlab-pat|anthropic-|openai-|npm-|pypi-|slack-bot-)`)

type detectors struct {
	all *detect.Detector
	// narrow is for the files that gitleaks skips by their names, such as lock files, images and vendored code.
	narrow *detect.Detector
}

var loadDetectors = sync.OnceValue(func() detectors {
	standard, err := detect.NewDetectorDefaultConfig()
	if err != nil {
		panic("scan: the rules built into gitleaks do not load: " + err.Error())
	}
	all := standard.Config
	all.Rules[statelessToken.RuleID] = statelessToken

	narrow := all
	narrow.Allowlists = nil
	narrow.Rules = maps.Clone(all.Rules)
	maps.DeleteFunc(narrow.Rules, func(id string, _ config.Rule) bool { return !unmistakable.MatchString(id) })
	return detectors{newDetector(all), newDetector(narrow)}
})

func newDetector(rules config.Config) *detect.Detector {
	d := detect.NewDetector(rules)
	d.IgnoreGitleaksAllow = true
	d.MaxDecodeDepth = 1 // base64, hex and percent escapes
	return d
}

func (d detectors) forPath(path string) *detect.Detector {
	skips := func(list *config.Allowlist) bool { return list.PathAllowed(path) }
	if slices.ContainsFunc(d.all.Config.Allowlists, skips) {
		return d.narrow
	}
	return d.all
}

// A leak is the range of a secret in its text. It is empty when the file's name is the finding.
type leak struct {
	rule       string
	start, end int
}

// detectLeaks may report a leak twice, from fragments that overlap.
func detectLeaks(path string, content []byte, allowed Allowlist) []leak {
	detector := loadDetectors().forPath(path)
	var leaks []leak
	for start := 0; start < len(content); {
		found, next := detectInFragment(detector, path, content, start, allowed)
		leaks, start = append(leaks, found...), next
	}
	return leaks
}

// detectInFragment returns the leaks in the fragment at start, and the start of the next. Both depend only on the
// fragmentReach bytes from start.
func detectInFragment(detector *detect.Detector, path string, content []byte, start int, allowed Allowlist) (leaks []leak, next int) {
	end := len(content)
	if end-start > fragmentSize {
		end = nextLine(content, start+fragmentSize)
	}
	// gitleaks miscounts a last line that has no line break.
	text := string(content[start:end]) + "\n"
	fragment := detect.Fragment{Raw: text, FilePath: path} //nolint:staticcheck // Detect takes no other type
	for _, l := range locate(text, slices.DeleteFunc(detector.Detect(fragment), allowed.exempts)) {
		if l.start != l.end {
			l.start = start + l.start
			l.end = min(start+l.end, end)
		}
		leaks = append(leaks, l)
	}
	if end == len(content) {
		return leaks, end
	}
	return leaks, nextLine(content, end-overlap)
}

// editedPart returns the range of after that can hold a secret which before lacks, so that a small edit to a large file
// is quick to scan.
func editedPart(before, after []byte) (start, end int) {
	shorter := min(len(before), len(after))
	prefix, suffix := 0, 0
	for prefix < shorter && before[prefix] == after[prefix] {
		prefix++
	}
	for prefix+suffix < shorter && before[len(before)-1-suffix] == after[len(after)-1-suffix] {
		suffix++
	}
	if reach := overlap + lineSearch; prefix > reach {
		start = nextLine(after, prefix-reach)
	}
	if suffix <= overlap {
		return start, len(after)
	}
	return start, nextLine(after, len(after)-suffix+overlap)
}

// nextLine moves a cut to the start of a line, if there is one near.
func nextLine(content []byte, cut int) int {
	return cut + 1 + bytes.IndexByte(content[cut:min(len(content), cut+lineSearch)], '\n')
}

// locate turns lines and columns into offsets.
func locate(text string, findings []report.Finding) []leak {
	if len(findings) == 0 {
		return nil
	}
	// Columns count from the line break before the line, or from the start of the text.
	origins := []int{0}
	for i := range len(text) {
		if text[i] == '\n' {
			origins = append(origins, i)
		}
	}
	offset := func(line, column int) int { return max(0, min(len(text), origins[min(line, len(origins)-1)]+column)) }

	var leaks []leak
	for _, f := range findings {
		if f.Secret == "" {
			leaks = append(leaks, leak{rule: f.RuleID})
			continue
		}
		start := offset(f.StartLine, f.StartColumn-1)
		end := max(start, offset(f.EndLine, f.EndColumn))
		// The match includes its context, and may have begun with a line break that gitleaks trimmed. An encoded secret
		// is not there to be found, and then the whole match is the leak.
		if i := strings.LastIndex(text[start:min(len(text), end+2)], f.Secret); i >= 0 {
			start, end = start+i, start+i+len(f.Secret)
		} else {
			end = start + len(strings.TrimRight(text[start:end], " \t\r\n"))
		}
		if text[start:end] != redact.Mask {
			leaks = append(leaks, leak{f.RuleID, start, end})
		}
	}
	return leaks
}
