//go:build bench

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/proof"
)

// mutator is another program for mutation testing. Its scripts run in a checkout of the fix.
type mutator struct {
	name       string
	extensions []string
	// install may download, and is not timed. It also fills the build cache, as Errand's is.
	install string
	// scope gives the argument that keeps the program to a line, or as near to that as it can be kept.
	scope func(checkout string, line proof.Edit) string
	// run has those arguments, and no network. It prints "tried N" last.
	run string
}

var mutators = []mutator{
	{
		name: "gremlins", extensions: []string{".go"},
		install: `GOBIN=$PWD/../bin go install github.com/go-gremlins/gremlins/cmd/gremlins@v0.6.0 && go mod download && go test -cover -run '^$' ./...`,
		scope:   func(string, proof.Edit) string { return "HEAD^" },
		run:     `../bin/gremlins unleash --diff "$1" --timeout-coefficient 20 | tee ../log; echo tried "$(grep -cE '^ *(KILLED|LIVED|TIMED OUT|NOT VIABLE) ' ../log)"`,
	},
	{
		name: "mutmut", extensions: []string{".py"},
		install: `python3 -m venv ../venv && ../venv/bin/pip -q install mutmut==3.10.0 pytest -e .`,
		scope:   enclosingFunction,
		run:     `../venv/bin/mutmut run "$@"; echo tried "$(../venv/bin/mutmut results --all true | grep -cE ': (killed|survived|timeout)$')"`,
	},
	{
		name: "Stryker", extensions: []string{".js", ".mjs", ".ts"},
		install: `runner=$(grep -oE '"(vitest|jest|mocha)":' package.json | tr -d '":' | head -1); echo "${runner:-command}" >../runner
npm install --no-save --no-audit --no-fund --legacy-peer-deps @stryker-mutator/core@9.6.1 ${runner:+@stryker-mutator/$runner-runner@9.6.1}`,
		scope: func(_ string, line proof.Edit) string { return fmt.Sprintf("%s:%d-%[2]d", line.File, line.Line) },
		run: `IFS=,; node_modules/.bin/stryker run --mutate "$*" --testRunner "$(cat ../runner)" --reporters json --inPlace
echo tried "$(grep -oE '"status": ?"(Killed|Survived|Timeout)"' reports/mutation/mutation.json | wc -l)"`,
	},
}

var (
	definition = regexp.MustCompile(`(?m)^ {0,4}def (\w+)`)
	tried      = regexp.MustCompile(`tried ([1-9]\d*)\s*$`)
)

// enclosingFunction names the mutants of a line's function, since mutmut takes nothing smaller.
func enclosingFunction(checkout string, line proof.Edit) string {
	text, _ := os.ReadFile(filepath.Join(checkout, line.File))
	name := ""
	for _, found := range definition.FindAllSubmatch(text[:line.Offset], -1) {
		name = string(found[1])
	}
	return "*" + name + "__mutmut_*"
}

// compareMutants adds a row for the time of each mutant in a proof, beside that of the language's own program.
func compareMutants(t *testing.T, what, clone, commit string, runs []proof.Run) {
	var lines []proof.Edit
	var sum time.Duration
	for _, r := range runs {
		if r.Way == proof.OnHeadWithMutant {
			lines = append(lines, r.Edits[0])
			sum += time.Duration(r.DurationMS) * time.Millisecond
		}
	}
	if len(lines) == 0 {
		return
	}
	ours := times{sum / time.Duration(len(lines))}
	what += fmt.Sprintf("each of %d mutants", len(lines))
	i := slices.IndexFunc(mutators, func(m mutator) bool { return slices.Contains(m.extensions, path.Ext(lines[0].File)) })
	if i < 0 {
		table = append(table, row{what: what, ours: ours.String()})
		return
	}
	took, n := mutators[i].measure(t, clone, commit, lines)
	compareTimes(what, ours, fmt.Sprintf("each of %s's %d", mutators[i].name, n), times{took / time.Duration(n)}, 0.5)
}

func (m mutator) measure(t *testing.T, clone, commit string, lines []proof.Edit) (took time.Duration, mutants int) {
	checkout := filepath.Join(t.TempDir(), "checkout")
	run(t, "git", "clone", "--quiet", "--shared", "--no-checkout", clone, checkout)
	run(t, "git", "-C", checkout, "checkout", "--quiet", "--detach", commit)
	run(t, "env", "-C", checkout, "sh", "-c", m.install)
	args := []string{"-C", checkout, "unshare", "--map-root-user", "--net", "sh", "-c", "ip link set lo up; " + m.run, "sh"}
	for _, line := range lines {
		if scope := m.scope(checkout, line); !slices.Contains(args, scope) {
			args = append(args, scope)
		}
	}
	var output []byte
	// Its exit code may only say that mutants survived.
	took = timed(func() { output, _ = exec.Command("env", args...).CombinedOutput() })
	count := tried.FindSubmatch(output)
	require.NotNil(t, count, "%s tried no mutant: %s", m.name, strings.ToValidUTF8(string(output[max(0, len(output)-2000):]), ""))
	mutants, _ = strconv.Atoi(string(count[1]))
	return took, mutants
}
