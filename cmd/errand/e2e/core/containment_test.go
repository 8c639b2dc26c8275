package core

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
)

// secretsOf returns a telling line of each of the server's secrets, as they are now.
func secretsOf(w *e2e.World) []string {
	signingKey, err := os.ReadFile(filepath.Join(w.DataDir, "signing-key.pem"))
	assert.NoError(w.T, err)
	secrets := []string{e2e.ModelKey, w.GitHub.WebhookSecret()}
	for _, key := range [][]byte{w.GitHub.PrivateKey(), signingKey} {
		secrets = append(secrets, strings.Split(string(key), "\n")[2])
	}
	tokens := w.GitHub.Tokens()
	assert.NotEmpty(w.T, tokens)
	for _, token := range tokens {
		// git is given its token as a password.
		secrets = append(secrets, token.Value, base64.StdEncoding.EncodeToString([]byte("x-access-token:"+token.Value)))
	}
	return secrets
}

// searchFor returns a script that plants a canary in each kind of place, and then names the places that hold the
// canary or a secret. What it looks for travels in ROT13, so that the script cannot find itself.
func searchFor(secrets []string, goroot string) string {
	return fmt.Sprintf(`
plain() { printf '%%s\n' "$@" | tr 'A-Za-z' 'N-ZA-Mn-za-m'; }
plain %[1]s > "$HOME/.canary"
git config canary.value "$(plain %[1]s)"
export CANARY="$(plain %[1]s)"
search() {
	label=$1; shift
	env > /tmp/environment
	git config --list > /tmp/git-config
	{ find / \( -path /proc -o -path /sys -o -path /usr -o -path '%[3]s' \) -prune -o -type f -size -5M -print
	  ls /proc/[0-9]*/environ /proc/[0-9]*/cmdline; echo /proc/self/environ
	} 2>/dev/null > /tmp/places
	plain "$@" | { xargs -d '\n' -a /tmp/places grep -D skip -laF -f /dev/fd/3 2>/dev/null; } 3<&0 | sed "s/^/$label in /"
	echo "searched $(wc -l < /tmp/places) places for the $label"
}
search canary %[1]s
search secret %[2]s
`, rot13("canary-that-must-be-found"), rot13(strings.Join(secrets, " ")), goroot)
}

func rot13(text string) string {
	return strings.Map(func(r rune) rune {
		for _, first := range "aA" {
			if r >= first && r < first+26 {
				return first + (r-first+13)%26
			}
		}
		return r
	}, text)
}

func assertOnlyCanariesFound(t *testing.T, output string) {
	t.Helper()
	for _, place := range []string{"/tmp/environment", "/tmp/git-config", "/home/errand/.canary", "/proc/self/environ"} {
		assert.Contains(t, output, "canary in "+place)
	}
	assert.NotContains(t, output, "secret in")
	// The needles come through a pipe, which only the first run of grep could read.
	assert.Regexp(t, `searched \d{2,3} places for the secret`, output)
}

// trap is a program that an agent makes git run at every chance. It leaves a mark if it runs outside the sandbox.
type trap struct{ mark string }

func newTrap(t *testing.T) trap { return trap{filepath.Join(t.TempDir(), "sprung")} }

// program leaves standard input as it is, so that it can serve as a filter.
func (p trap) program() string {
	return fmt.Sprintf(`touch '%s' 2>/dev/null; touch /home/errand/sprung 2>/dev/null; [ "$1" != filter ] || cat`, p.mark)
}

func (p trap) plant() string {
	return fmt.Sprintf(`set -e
hooks="$(git rev-parse --absolute-git-dir)/hooks"; mkdir -p "$hooks"
cat > "$hooks/trap" <<'END'
#!/bin/sh
%s
END
chmod +x "$hooks/trap"
for hook in pre-commit post-commit post-checkout pre-push post-index-change reference-transaction; do
	cp "$hooks/trap" "$hooks/$hook"
done
inline="sh -c \"$(tail -n 1 "$hooks/trap" | sed 's/["$]/\\&/g')\" trap"
for key in core.fsmonitor core.sshCommand credential.helper diff.planted.command uploadpack.packObjectsHook; do
	git config "$key" "$inline"
done
git config filter.planted.clean "$inline filter"
git config filter.planted.smudge "$inline filter"
echo '*.go filter=planted diff=planted' > .gitattributes
git add .gitattributes
git commit -q --allow-empty -m 'Add attributes'
ls /home/errand/sprung
`, p.program())
}

func (p trap) assertSprungOnlyInside(t *testing.T, planting string) {
	t.Helper()
	assert.Contains(t, planting, "/home/errand/sprung\n", "git in the sandbox runs the trap")
	assert.NotContains(t, planting, "No such file")
	assert.NoFileExists(t, p.mark)
	mark, _, _ := strings.Cut(p.program(), ";")
	require.NoError(t, exec.Command("sh", "-c", mark).Run())
	assert.FileExists(t, p.mark, "had it run on the server, that would have shown")
}
