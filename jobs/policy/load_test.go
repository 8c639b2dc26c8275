package policy_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	textunicode "golang.org/x/text/encoding/unicode"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	. "github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox/egress"
)

const (
	fileName          = ".github/errand.yml"
	alternateFileName = ".github/errand.yaml"
)

const everything = `# Every key, with a café in a comment.
base: dev
question_timeout: 3d
on_timeout: stop
setup: {run: [go, mod, download], egress: [go]}
services:
  db: {run: [scripts/test-db], ready: [pg_isready, -h, localhost], env: {PGPORT: 5433}}
commands:
  test: {run: [go, test, -json, ./...], report: go-test}
  lint: {run: [go, vet, ./...], required: false}
  format:
    run: [gofmt, -l, {paths}]
    when: "**/*.go"
    check: false
  analyze:
    run:
      - sh
      - -c
      - |
        echo "one"
        echo two
    dir: ./tools/
    env: {LEVEL: 1.10, EMPTY: }
    timeout: 90s
    reads: [go.mod]
    writes: [out/*.sarif]
    requires: [require_verified_egress, SCAN_TOKEN]
    egress: [npm, "*.Example.com:8443"]
    report: sarif
    report_file: /home/errand/scan.sarif
    coverage: {format: lcov, file: out/lcov.info}
  infra: {use: bicep_validate, required: no}
test_files: ["**/*_test.go"]
agent: {egress: [go], shell: false}
gates: {allow_agent: false}
publish: approve
reviewers: [maintainer, "@acme/core"]
labels: needs review
sign_off: true
publish_logs: true
protected_paths: [deploy/]
`

// usualCeiling is that of an operator who has set nothing.
func usualCeiling() Ceiling {
	c := DefaultCeiling(known.Presets...)
	c.Egress.Hosts = known.ForPolicy().BuiltinHosts()
	return c
}

func generousCeiling() Ceiling {
	c := usualCeiling()
	c.Egress.Hosts = append(c.Egress.Hosts, "*.example.com:8443")
	c.Secrets = map[string][]string{"analyze": {"SCAN_TOKEN"}}
	return c
}

func parse(t *testing.T, text string) *Policy {
	t.Helper()
	p, err := Parse(fileName, []byte(text), generousCeiling(), known.ForPolicy())
	require.NoError(t, err)
	return p
}

// treeOf takes names and contents in turn.
func treeOf(pairs ...string) fstest.MapFS {
	tree := fstest.MapFS{}
	for i := 0; i < len(pairs); i += 2 {
		tree[pairs[i]] = &fstest.MapFile{Data: []byte(pairs[i+1])}
	}
	return tree
}

func load(t *testing.T, pairs ...string) *Policy {
	t.Helper()
	p, err := Load(treeOf(pairs...), File{}, usualCeiling(), known.ForPolicy())
	require.NoError(t, err)
	return p
}

func names(commands []Command) []string {
	var list []string
	for _, c := range commands {
		list = append(list, c.Name)
	}
	return list
}

func TestEveryKeyIsRead(t *testing.T) {
	p := parse(t, everything)

	onlyGo := egress.Declaration{Mode: egress.Allowlist, Presets: []string{"go"}}
	assert.Equal(t, "dev", p.Base)
	assert.Equal(t, 72*time.Hour, p.QuestionTimeout)
	assert.Equal(t, OnTimeoutStop, p.OnTimeout)
	assert.Equal(t, []Command{{
		Name: "setup", Run: []string{"go", "mod", "download"}, Timeout: time.Hour, Egress: onlyGo, Required: true,
	}}, p.Setup)
	assert.Equal(t, []Service{{
		Name: "db", Run: []string{"scripts/test-db"}, Ready: []string{"pg_isready", "-h", "localhost"},
		Env: map[string]string{"PGPORT": "5433"},
	}}, p.Services)
	require.Equal(t, []string{"test", "lint", "format", "analyze", "infra"}, names(p.Commands))
	assert.Equal(t, []string{"gofmt", "-l", "{paths}"}, p.Commands[2].Run)
	assert.Equal(t, Command{
		Name: "analyze", Run: []string{"sh", "-c", "echo \"one\"\necho two\n"}, Dir: "tools",
		Env: map[string]string{"LEVEL": "1.10", "EMPTY": ""}, Timeout: 90 * time.Second,
		Egress: egress.Declaration{
			Mode: egress.Allowlist, Presets: []string{"npm"}, Hosts: []string{"*.example.com:8443"},
		},
		Reads: []string{"go.mod"}, Writes: []string{"out/*.sarif"},
		Requires: Requires{Gates: []Gate{GateRequireVerifiedEgress}, Secrets: []string{"SCAN_TOKEN"}},
		Check:    true, Required: true, Report: FormatSARIF, ReportFile: "/home/errand/scan.sarif",
		Coverage: &Coverage{Format: CoverageLCOV, File: "out/lcov.info"},
	}, p.Commands[3])
	assert.False(t, p.Commands[1].Required)
	assert.False(t, p.Commands[4].Required)
	assert.Equal(t, []string{"test", "lint", "analyze"}, names(p.Checks([]string{"main.go"})))
	assert.Equal(t, []string{"test", "lint", "analyze", "infra"}, names(p.Checks([]string{"infra/main.bicep"})))
	assert.Equal(t, Agent{Egress: onlyGo}, p.Agent)
	assert.Equal(t, Gates{AllowCreate: true, DeleteAfterRun: true, RequireVerifiedEgress: true}, p.Gates)
	assert.Equal(t, PublishApprove, p.Publish)
	assert.True(t, p.PublishLogs)
	assert.Equal(t, []string{"maintainer", "acme/core"}, p.Reviewers)
	assert.Equal(t, []string{"needs review"}, p.Labels)
	assert.Equal(t, new(true), p.SignOff)
	assert.True(t, p.IsProtected("deploy/prod.yml"))
}

func TestWithoutAFileEverythingIsClosed(t *testing.T) {
	p := load(t, "README.md", "")

	assert.Empty(t, p.File)
	assert.Empty(t, p.Commands)
	assert.Equal(t, 24*time.Hour, p.QuestionTimeout)
	assert.Equal(t, OnTimeoutAssume, p.OnTimeout)
	assert.Equal(t, Agent{Egress: egress.Declaration{Mode: egress.Closed}, Shell: true}, p.Agent)
	assert.Equal(t, Gates{true, true, true, true}, p.Gates)
	for _, text := range []string{"", "# nothing yet\n", "---\n", "base:\ncommands:\n"} {
		p.File = fileName
		assert.Equal(t, p, parse(t, text), "%q", text)
	}
}

func TestPolicySurvivesStorageAndPrinting(t *testing.T) {
	detected := load(t, "go.mod", "", "package.json", `{"scripts":{"test":"jest"}}`, "test_a.py", "", "a.bicep", "")
	for _, p := range []*Policy{parse(t, everything), detected, load(t, fileName, "commands: {}\nsetup: []")} {
		data, err := json.Marshal(p)
		require.NoError(t, err)
		var stored Policy
		require.NoError(t, json.Unmarshal(data, &stored))
		assert.Equal(t, p, &stored)

		assert.Equal(t, settingsOf(p), settingsOf(parse(t, string(p.YAML()))))
	}
	assert.Equal(t, parse(t, everything), parse(t, string(parse(t, everything).YAML())))
}

func TestEncodingsReadTheSame(t *testing.T) {
	utf16 := func(order textunicode.Endianness, bom textunicode.BOMPolicy) string {
		text, err := textunicode.UTF16(order, bom).NewEncoder().String(strings.ReplaceAll(everything, "\n", "\r\n"))
		require.NoError(t, err)
		return text
	}
	for name, text := range map[string]string{
		"BOM":      "\uFEFF" + everything,
		"CRLF":     strings.ReplaceAll(everything, "\n", "\r\n"),
		"CR":       strings.ReplaceAll(everything, "\n", "\r"),
		"UTF-16LE": utf16(textunicode.LittleEndian, textunicode.UseBOM),
		"UTF-16BE": utf16(textunicode.BigEndian, textunicode.UseBOM),
		"markers":  "%YAML 1.2\n---\n" + everything + "...\n",
	} {
		assert.Equal(t, parse(t, everything), parse(t, text), name)
	}
	_, err := Parse(fileName, []byte(utf16(textunicode.LittleEndian, textunicode.IgnoreBOM)), generousCeiling(), known.ForPolicy())
	assert.ErrorContains(t, err, "save the file as UTF-8", "with no mark, nothing is guessed")
}

func TestArgumentsAreTheirLiteralText(t *testing.T) {
	p := parse(t, `commands: {a: {run: [true, 1, 1.10, 0x1F, 007, 1_000, null, ~, No, "", 2026-01-02, '${path}', .inf]}}`)

	want := []string{"true", "1", "1.10", "0x1F", "007", "1_000", "null", "~", "No", "", "2026-01-02", "${path}", ".inf"}
	assert.Equal(t, want, p.Commands[0].Run)
}

func TestAnchorsAndMerges(t *testing.T) {
	p := parse(t, "commands:\n  a: &base\n    run: [make]\n    timeout: 1m\n  b:\n    timeout: 2m\n    <<: *base\n")

	assert.Equal(t, []string{"make"}, p.Commands[1].Run)
	assert.Equal(t, 2*time.Minute, p.Commands[1].Timeout)
}

func TestMistakesNameTheLineAndTheFix(t *testing.T) {
	command := func(settings string) string { return "commands:\n  test:\n    " + settings }
	with := func(setting string) string { return command("run: [make]\n    " + setting) }
	stairs := ""
	for depth := range 30 {
		stairs += strings.Repeat(" ", depth) + "a:\n"
	}
	bomb := "test_files: &a [" + strings.Repeat("x,", 2000) + "x]\nlabels: [" + strings.Repeat("*a,", 2000) + "*a]"
	for _, c := range []struct {
		text string
		line int
		want string
	}{
		{"base: dev\ncomands: {}", 2, `did you mean "commands"?`},
		{"question-timeout: 1h", 1, `did you mean "question_timeout"?`},
		{"zebra: 1", 1, "use one of agent, automations, base,"},
		{with("requierd: false"), 4, `did you mean "required"?`},
		{"base: a\n\nbase: b", 3, "already set on line 1"},
		{"commands: {a: {run: [x]},\n  a: {run: [y]}}", 2, "already set on line 1"},
		{"base: [dev]", 1, "must be text, but is a list"},
		{"base: a\nquestion_timeout:\u00a01h", 2, "no-break"},
		{"base: a..b", 1, "cannot name a branch"},
		{"- base", 1, "must be a block of settings"},
		{"base: a\n---\nbase: b", 3, "a second YAML document"},
		{"base: a\nsetup: {run: [x", 2, "not valid YAML"},
		{"setup:\n\trun: [x]", 2, "indent with spaces"},
		{"base: a\n# caf\xe9", 2, "save the file as UTF-8"},
		{"base: " + strings.Repeat("[", 1000), 1, "nested too deeply"},
		{stairs, 17, "nested too deeply"},
		{strings.Repeat("k", 100_000) + ": [a, b]", 1, "too long"},
		{"? base\n: dev", 1, "start of a key"},
		{"base: [" + strings.Repeat("a,", 60_000) + "]", 1, "too many values"},
		{bomb, 2, "aliases expand"},
		{"# " + strings.Repeat("x", MaxFileSize), 0, "over 256 KB"},
		{command("run: [go test ./...]"), 3, "write run: [go, test, ./...]"},
		{command("run: [make && make test]"), 3, `write run: [sh, -c, "make && make test"]`},
		{command("run: []"), 3, "names no program"},
		{command("run: [x, [y]]"), 3, "must be text"},
		{command(`run: [x, "\0"]`), 3, "NUL"},
		{command("report: tap"), 2, "has nothing to run"},
		{"commands:\n  test:", 2, "test: make test"},
		{"test: make\ncommands:\n  test: make", 3, "keep only one"},
		{"setup: [npm, ci]", 1, "one command or several"},
		{"test: gofmt -l {paths} | wc", 1, "a whole argument"},
		{"reviewers: [a b]", 1, "neither a login nor a team"},
		{"reviewers: [" + strings.Repeat("a, ", 15) + "a]", 1, "keep 15 at most"},
		{"labels: [Errand:fix]", 1, "kept for starting"},
		{"labels: " + strings.Repeat("é", 51), 1, "1 to 50 characters"},
		{"commands:\n  setup: {run: [x]}", 2, "top level"},
		{"commands:\n  a b: {run: [x]}", 2, "cannot be a name"},
		{command(`run: [x, "--file={path}"]`), 3, "a whole argument"},
		{command(`run: [sh, -ec, "{path}"]`), 3, "run as a program"},
		{command(`run: ["{path}"]`), 3, "run as a program"},
		{command(`run: [x, "{path}"]`), 2, "check: false"},
		{`setup: {run: [x, "{paths}"]}`, 1, "only in an entry under commands"},
		{command("use: bicep-validate"), 3, `did you mean "bicep_validate"?`},
		{command("use: bicep_validate\n    egress: [go]"), 4, "are fixed"},
		{with("report: junti"), 4, `did you mean "junit"?`},
		{with("report_file: out.xml"), 2, "no format"},
		{with("report_file: /tmp/out.xml"), 4, "under /home/errand"},
		{with("required: maybe"), 4, "use true or false"},
		{with("timeout: 30"), 4, "such as 90s"},
		{with("timeout: -1m"), 4, "such as 90s"},
		{with("dir: ../other"), 4, "not a path inside the repository"},
		{with("when: [*.go]"), 4, "put the value in quotes"},
		{with(`when: ["[a"]`), 4, "not a glob"},
		{with("env: {A=B: c}"), 4, "cannot name a variable"},
		{with("coverage: {format: lcov}"), 4, "needs a format and a file"},
		{with("egress: [pipy]"), 4, "pypi"},
		{with(`egress: ["https://example.com/x"]`), 4, "leave out the scheme"},
		{with("requires: [delete_after_rnu]"), 4, `did you mean "delete_after_run"?`},
		{"services:\n  db: {ready: [x]}", 2, "has nothing to run"},

		{with("timeout: 2h"), 4, "set limits.check_time: 2h"},
		{"question_timeout: 30d", 1, "set limits.max_question_timeout: 720h"},
		{with("egress: [go, example.org]"), 4, "add [example.org] to egress.hosts"},
		{"agent: {egress: unrestricted}", 1, "set egress.max_mode: unrestricted"},
		{with("requires: [SCAN_TOKEN]"), 4, "test under secrets.SCAN_TOKEN"},
		{"gates:\n  delete_after_run: false", 2, "set gates.delete_after_run: false"},
		{"gates:\n  require_verified_egress: false", 2, "set gates.require_verified_egress: false"},
		{"allowed_paths: [.github/]", 1, "unknown key"},
	} {
		p, err := Load(treeOf(fileName, c.text, "go.mod", ""), File{}, generousCeiling(), known.ForPolicy())

		var mistake *Error
		if assert.ErrorAs(t, err, &mistake, "%.80s", c.text) {
			assert.Nil(t, p)
			assert.Equal(t, fileName, mistake.File)
			assert.Equal(t, c.line, mistake.Line, err.Error())
			assert.ErrorContains(t, err, c.want)
			assert.NotContains(t, err.Error(), "\n", "one mistake is told once")
		}
	}
}

func TestBrokenYAMLHidesNoOtherMistake(t *testing.T) {
	_, err := Parse(fileName, []byte("test: [make, test\nbsae: dev\ntest_files: [*.go]\npublish: never\n"), generousCeiling(), known.ForPolicy())
	require.Error(t, err)
	assert.Regexp(t, `^\S+:1: not valid YAML.*\n\S+:2: unknown key.*\n\S+:3: .*quotes\n\S+:4: publish.*$`, err.Error())
}

func TestAllMistakesComeAtOnceAndNoneFollowsFromAnother(t *testing.T) {
	ceiling := generousCeiling()
	ceiling.Profiles = []string{"fast"}
	_, err := Parse(fileName, []byte(`bsae: dev
profile: fsat
commands:
  a: {rnu: [make], timeout: [1], required: maybe}
  b: {report_file: out.xml}
  c: {use: [bicep_validate], coverage: lcov}
services: {db: {use: postgress, port: 1}}
`), ceiling, known.ForPolicy())
	require.Error(t, err)
	lines := strings.Split(err.Error(), "\n")
	want := []string{
		`:1: unknown key "bsae"`, `:2: the operator has no profile "fsat"`, `:4: unknown key "rnu"`, ":4: timeout must be text", ":4: required cannot",
		":5: b has nothing to run", ":5: b has a report_file", ":6: use must be text", `:6: unknown key "coverage"`, ":7: use cannot", ":7: port cannot",
	}
	require.Len(t, lines, len(want), err.Error())
	for i, line := range lines {
		assert.Contains(t, line, fileName+want[i])
	}
}

func TestACommandLineGetsAShellOnlyIfItNeedsOne(t *testing.T) {
	for line, want := range map[string][]string{
		"make test":                      {"make", "test"},
		"[make, test]":                   {"make", "test"},
		`pytest  -m 'not slow' "a b" -x`: {"pytest", "-m", "not slow", "a b", "-x"},
		"gofmt -l {paths}":               {"gofmt", "-l", "{paths}"},
		"make && make test":              {"sh", "-c", "make && make test"},
		"CI=1 make":                      {"sh", "-c", "CI=1 make"},
		`bats test/*.bats "$HOME"`:       {"sh", "-c", `bats test/*.bats "$HOME"`},
		"|\n    make\n    make test":     {"sh", "-ec", "make\nmake test"},
	} {
		long := parse(t, "commands: {test: {run: "+strings.ReplaceAll(fmt.Sprintf("%q", want), `" "`, `", "`)+"}}")
		assert.Equal(t, want, long.Commands[0].Run)
		for _, before := range []string{"test: ", "commands:\n  test: ", "commands:\n test:\n  run: "} {
			assert.Equal(t, long, parse(t, before+line), before+line)
		}
	}
	assert.Equal(t, parse(t, "setup: [{run: [make]}, {run: [npm, ci]}]"), parse(t, "setup:\n- make\n- npm ci"))
	assert.Equal(t, []string{"test", "lint"}, names(parse(t, "test: make test\ncommands: {lint: make lint}").Commands))
}

func TestARepositoryCannotLoosenAStrictCeiling(t *testing.T) {
	ceiling := DefaultCeiling(known.Presets...)
	ceiling.Shell = false
	ceiling.Gates = Gates{}
	ceiling.Egress = egress.Declaration{}
	for text, want := range map[string]string{
		"agent: {shell: true}":                 "set shell: true",
		"gates: {allow_agent: true}":           "set gates.allow_agent: true",
		"gates: {allow_create: true}":          "set gates.allow_create: true",
		"agent: {egress: go}":                  "set egress.max_mode: allowlist and add [go] to egress.presets",
		"commands: {b: {use: bicep_validate}}": "aka.ms",
	} {
		_, err := Parse(fileName, []byte(text), ceiling, known.ForPolicy())
		assert.ErrorContains(t, err, want)
	}

	p, err := Load(treeOf(fileName, "gates: {delete_after_run: true}", "go.mod", "", "a.bicep", ""), File{}, ceiling, known.ForPolicy())
	require.NoError(t, err)
	assert.Equal(t, Gates{DeleteAfterRun: true}, p.Gates)
	assert.False(t, p.Agent.Shell)
	for _, c := range append(p.Setup, p.Commands...) {
		assert.True(t, c.Egress.IsClosed(), c.Name)
	}
	needy := Command{Requires: Requires{Gates: []Gate{GateDeleteAfterRun, GateAllowAgent, "from_a_later_version"}}}
	assert.Equal(t, []Gate{GateAllowAgent, "from_a_later_version"}, p.Gates.Unmet(needy))
}

func TestEitherExtensionButNotBoth(t *testing.T) {
	assert.Equal(t, "dev", load(t, alternateFileName, "base: dev").Base)

	_, err := Load(treeOf(fileName, "", alternateFileName, ""), File{}, DefaultCeiling(known.Presets...), known.ForPolicy())
	assert.ErrorContains(t, err, "keep only one")
}

// failingTree cannot open one of its files.
type failingTree struct {
	fs.FS
	name string
}

func (f failingTree) Open(name string) (fs.File, error) {
	if name == f.name {
		return nil, assert.AnError
	}
	return f.FS.Open(name)
}

func TestAnUnreadableFileIsNotAMissingOne(t *testing.T) {
	for _, name := range []string{fileName, "package.json"} {
		_, err := Load(failingTree{treeOf(name, ""), name}, File{}, DefaultCeiling(known.Presets...), known.ForPolicy())
		assert.ErrorIs(t, err, assert.AnError)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(everything))
	f.Add([]byte("commands:\n  a: &x {run: [!!str 1]}\n  b: {<<: [*x]}\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := Parse(fileName, data, generousCeiling(), known.ForPolicy())
		if err != nil {
			var mistake *Error
			require.ErrorAs(t, err, &mistake)
			return
		}
		assert.Equal(t, Version, p.Version)
	})
}
