package proof

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The names at the top of a proof.
const (
	BundleFile   = "proof.json"
	MarkdownFile = "proof.md"
	LogsDir      = "logs"
	ArtifactsDir = "artifacts"
)

// The bounds of a proof. [Build] makes none that [Verify] would refuse.
const (
	MaxBundleSize = 32 << 20
	// MaxFileSize is the most that GitHub accepts in a push.
	MaxFileSize = 100 << 20
	MaxFiles    = 10_000
)

// Files is a proof in memory, by slash-separated path.
type Files map[string][]byte

// Ref is the git ref that holds the proof of a commit.
func Ref(commit string) string { return "refs/errand/proofs/" + commit }

// Write puts the files in the folder dir, which it creates if need be.
func (f Files) Write(dir string) error { return f.sources().Write(dir) }

func hashOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

func validText(s string) string { return strings.ToValidUTF8(s, string(utf8.RuneError)) }

func isProofPath(name string) bool {
	dir, _, nested := strings.Cut(name, "/")
	return fs.ValidPath(name) && (name == MarkdownFile || nested && (dir == LogsDir || dir == ArtifactsDir))
}

// maxNameBytes is the longest name that file systems take. Escaping can make a name longer than that.
const maxNameBytes = 255

// portableName percent-escapes what JSON, git or a checkout would not keep: invalid UTF-8, control characters,
// backslashes, the dot of .git and .gitattributes, and the tilde of their short names on Windows, such as git~1. A command
// may give its artifacts any name.
func portableName(name string) string {
	var b strings.Builder
	for i := 0; i < len(name); {
		r, size := utf8.DecodeRuneInString(name[i:])
		meansSomethingToGit := i > 0 && strings.EqualFold(name[i-1:min(len(name), i+4)], "/.git") ||
			r == '~' && i+1 < len(name) && '0' <= name[i+1] && name[i+1] <= '9'
		if r == utf8.RuneError || r == '\\' || unicode.In(r, unicode.Cc, unicode.Cf) || meansSomethingToGit {
			for _, c := range []byte(name[i : i+size]) {
				fmt.Fprintf(&b, "%%%02X", c)
			}
		} else {
			b.WriteRune(r)
		}
		i += size
	}
	parts := strings.Split(b.String(), "/")
	for i, part := range parts {
		if len(part) > maxNameBytes {
			sum := "-" + hashOf([]byte(part))[:16]
			parts[i] = strings.ToValidUTF8(part[:maxNameBytes-len(sum)], "") + sum
		}
	}
	return strings.Join(parts, "/")
}
