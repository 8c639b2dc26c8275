//go:build slow

package browser

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// largeChange makes 55 files differ, together with the two of [e2e.Mend]. Its edit to AGENTS.md is a concern.
const largeChange = `seq -f '    "node_modules/package-%g": {"version": "1.0.0"},' 7000 >package-lock.json
sed -i s/FORMER/LATTER/ banner.txt
echo 'Les sommes sont justes.' >'résumé отчёт.md'
echo 'Never run the tests twice.' >>AGENTS.md
for folder in docs/api docs/guides/a_folder_with_a_very_long_name_that_has_nowhere_to_break locales; do mkdir -p $folder; done
for i in $(seq 16); do
	for folder in docs/api docs/guides/a_* locales; do printf '# Page %s\n\nThe sum of two and two is four.\n' $i >$folder/page-$i.md; done
done
echo scratch >scratch.txt`

func (b *browser) count(selector string) int {
	b.t.Helper()
	return run(b, chromedp.Evaluate[int](fmt.Sprintf(`document.querySelectorAll(%q).length`, selector)))
}

// click is for what stays on the page.
func (b *browser) click(selector string) {
	b.t.Helper()
	b.focus(selector)
	run(b, chromedp.KeyEvent("\r"))
}

// onScreen reports whether there is an element that fits a selector, and all such are in view with no scrolling.
func (b *browser) onScreen(selector string) bool {
	b.t.Helper()
	return run(b, chromedp.Evaluate[bool](fmt.Sprintf(`(all => all.length > 0 && all.every(e => {
		const box = e.getBoundingClientRect();
		return box.height > 0 && box.top >= 0 && box.bottom <= innerHeight;
	}))([...document.querySelectorAll(%q)])`, selector)))
}

// fileOf returns the selector of a file's part of the diff.
func (b *browser) fileOf(name string) string {
	b.t.Helper()
	return "#" + run(b, chromedp.Evaluate[string](fmt.Sprintf(
		`[...document.querySelectorAll(".file")].find(e => e.querySelector(".name").textContent === %q).id`, name)))
}

func TestALargeChangeIsReadOnADesktopAndAPhone(t *testing.T) {
	t.Parallel()
	speak, finish := modeltest.NewGate(), modeltest.NewGate()
	w := e2e.New(t, e2e.Options{
		Settings: "limits: {repair_rounds: 0}",
		Repo: githubtest.RepoOptions{Files: map[string]string{
			"banner.txt": strings.Repeat("wide", 300) + " FORMER\n", "AGENTS.md": "Keep it short.\n",
		}},
		Script: modeltest.Steps(
			modeltest.Bash(largeChange), e2e.Mend(), e2e.Finish(),
			modeltest.Bash("rm scratch.txt"),
			modeltest.WriteFile("sum.sh", "echo $(($1 * $2 + 3))\n").Saying("Now for the product.").After(speak),
			modeltest.Finish("Multiply", "It multiplies now.").After(finish),
		),
	})
	w.Label()
	first, b := w.URL+"/jobs/"+w.AwaitJob(1, job.Succeeded).ID, open(t)
	b.visit(strings.TrimSpace(w.Must("dashboard", "--url", w.URL)))
	b.press("button.primary")

	b.visit(first + "/diff")
	agents := b.fileOf("AGENTS.md")

	for _, screen := range [][2]int64{{desktopWidth, desktopHeight}, {phoneWidth, phoneHeight}} {
		run(b, chromedp.EmulateViewport(screen[0], screen[1]))
		b.visit(first)
		assert.Regexp(t, `^Concerns .*AGENTS.md.* Not proved `, b.text("#checks")[len("Checks on acme/widgets "):])
		assert.True(t, b.onScreen("#state, .search, .reason .badge, .caveats.warn h3"), "at %v", screen)
		assert.Regexp(t, `\d concerns? \d not proved$`, b.text(".reason"))
		b.press(`.caveats a[href$="` + agents + `"]`)
		assert.True(t, b.onScreen(agents), "a concern leads to its file")

		require.Equal(t, []int{55, 55}, []int{b.count(".index a"), b.count(".file")})
		assert.Contains(t, b.text(b.fileOf("sum.sh")), "+"+strings.TrimSpace(e2e.FixedSum))
		assert.Contains(t, b.text(b.fileOf("banner.txt")), "wide LATTER")
		assert.Subset(t, run(b, chromedp.Evaluate[[]string](
			`[...CSS.highlights.get("changed")].map(r => r.startContainer.data.slice(r.startOffset, r.endOffset))`)), []string{"FORM", "LATT"})
		assert.Contains(t, b.text(b.fileOf("résumé отчёт.md")), "justes")

		lock := b.fileOf("package-lock.json")
		assert.Equal(t, "package-lock.json +7000 · generated · new file", b.text(lock))
		require.Zero(t, b.count(lock+" tr"))
		b.click(`.index a[href="` + lock + `"]`)
		b.see(lock+" .more", "Load more")
		assert.True(t, b.onScreen(lock+" summary"))
		b.click(lock + " .more a")
		b.await(fmt.Sprintf(`document.querySelectorAll("%s .added").length === 7000`, lock))
		assert.Empty(t, run(b, chromedp.Evaluate[[]string](overflowing)), "at %v", screen)
	}
	run(b, chromedp.EmulateViewport(desktopWidth, desktopHeight))
	b.visit(first)
	b.inspect("large-job")
	b.press(".tabs a[href$=diff]")
	b.inspect("large-diff")
	run(b, chromedp.EmulateViewport(phoneWidth, phoneHeight))
	b.click(`.index a[href="` + b.fileOf("package-lock.json") + `"]`)
	b.see(":target .diff", "package-1")
	b.photograph("large-diff-lines-phone")
	run(b, chromedp.EmulateViewport(desktopWidth, desktopHeight))

	// The conversation of a second round grows while it is read, with no reload.
	w.Pull().Comment(w.Maintainer, "/errand Drop the scratch file, and multiply instead")
	second := w.URL + "/jobs/" + w.AwaitJob(2, job.Running).ID
	b.visit(second + "/conversation")
	b.see("#turns", "rm scratch.txt")
	require.NotContains(t, b.text("#turns"), "Now for the product.")
	run(b, chromedp.Evaluate[bool]("window.kept = true"))
	speak.Open()
	b.see("#turns", "Now for the product.")
	require.True(t, run(b, chromedp.Evaluate[bool]("window.kept === true")))
	assert.Equal(t, 1, strings.Count(b.text("#turns"), "rm scratch.txt"))
	finish.Open()
	w.AwaitJob(2, job.Succeeded)

	b.visit(second)
	assert.Equal(t, "failed", b.text("#state"))
	assert.Regexp(t, `The request \w+ Drop the scratch file, and multiply instead failed Net change · 54 files`, b.text("#thread"))
	b.inspect("failed-job")
	b.press("#thread p a")
	assert.Equal(t, 54, b.count(".file"))
	assert.NotContains(t, b.text("main"), "scratch.txt")
	assert.Regexp(t, `-echo \$\(\(\$1 \+ \$2 \+ 1\)\) 1 \+echo \$\(\(\$1 \* `, b.text(b.fileOf("sum.sh")))
	b.press(".scope a")
	assert.Equal(t, 2, b.count(".file"))
	b.press(".tabs a[href$=history]")
	b.inspect("history")
	b.write("input[name=file]", "sum.shh")
	b.press("#undo button")
	b.see("[role=alert]", "nothing to undo in that file")

	b.write(".search input", "#2")
	b.press(".search input")
	assert.Regexp(t, `^failed Sum is off by one Drop the scratch file.* Sum is off by one acme/widgets#1 pull request #2 `, b.text(".list"))
	assert.Equal(t, 2, b.count(".list > li"), "the mistyped undo made no job")
	b.visit(w.URL)
	b.inspect("large-list")
	b.visit(w.URL + "/insights")
	assert.Regexp(t, `^acme/widgets (\d ){3}1 0 0 0 0$`, b.text("#verdicts tbody"))
	b.inspect("verdicts")
}
