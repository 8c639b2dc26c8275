//go:build slow

package knowledge

import (
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	mt "github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

// site adds two to a number with the repository's own script.
const site = `import http.server, subprocess
class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = '<title>Sums</title><form action="/sum"><input name="a" aria-label="Number"><button>Add two</button></form>'
        if self.path.startswith('/sum?a='):
            total = subprocess.check_output(['sh', 'sum.sh', self.path[7:], '2'], text=True)
            body = '<body style="background: #00ff00"><h1>Total ' + total + '</h1><img src="http://tracker.invalid/pixel">'
        self.send_response(200)
        self.send_header('Content-Type', 'text/html')
        self.end_headers()
        self.wfile.write(body.encode())
server = http.server.ThreadingHTTPServer(('127.0.0.1', 8000), Page)
open('/tmp/ready', 'w').close()
server.serve_forever()
`

func TestTheAgentClicksThroughAPageServedInItsSandbox(t *testing.T) {
	t.Parallel()
	addTwo := regexp.MustCompile(`\[(\d+)\] button "Add two"`)
	w := e2e.New(t, e2e.Options{
		Settings: "profiles: {default: {capabilities: [shell, browser]}}", Repo: githubtest.RepoOptions{Files: map[string]string{"site.py": site}},
		Script: func(c mt.Conversation) mt.Reply {
			var button string
			if found := addTwo.FindStringSubmatch(c.Last()); found != nil {
				button = found[1]
			}
			return mt.Steps(
				mt.Call("browser_read", nil).And(e2e.Mend()).And(mt.Bash("python3 site.py >/tmp/log 2>&1 & until [ -e /tmp/ready ]; do sleep 0.1; done")),
				mt.Call("browser_open", mt.Args{"url": "http://localhost:8000/"}).And(mt.Call("browser_type", mt.Args{"element": "input", "text": "40"})),
				mt.Call("browser_click", mt.Args{"element": button}).And(mt.Call("browser_screenshot", mt.Args{"name": "After the fix"})),
				e2e.Finish(),
			)(c)
		},
	})
	w.Label()
	w.AwaitJob(1, job.Succeeded)

	told := lastRequest(w)
	require.Contains(t, told.Text(), "no page is open")
	require.Regexp(t, `(?s)has blocked tracker.invalid.*<untrusted-.*heading "Total 42"`, told.Last())
	require.Equal(t, 1, told.Messages[len(told.Messages)-1].Images)
	require.NotContains(t, told.Text(), "Notes from earlier work", "the profile has no memory")

	const name = "artifacts/screenshot-01-after-the-fix.png"
	pull := w.Pull().View()
	require.Contains(t, pull.Body, name)
	statement, dir := w.Proof(w.Repo, pull.HeadSHA)
	require.Equal(t, proof.Proven, statement.Verdict)
	require.Equal(t, statement.Files[name], statement.Artifacts[0].SHA256)
	require.Len(t, statement.Egress, 1)
	require.Equal(t, []any{"browser", false}, []any{statement.Egress[0].For, statement.Egress[0].Allowed})
	file, err := os.Open(filepath.Join(dir, name))
	require.NoError(t, err)
	defer file.Close()
	picture, err := png.Decode(file)
	require.NoError(t, err)
	red, green, blue, _ := picture.At(600, 600).RGBA()
	require.Equal(t, []uint32{0, 0xffff, 0}, []uint32{red, green, blue}, "it shows the second page")

	require.Regexp(t, `ok +browser.*Chrome/`, w.Errand("doctor").Stdout)
}
