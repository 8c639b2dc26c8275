package stray

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/policy"
)

type files map[string]string

const (
	junit = `<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite name="pytest" tests="1">` +
		`<testcase classname="test_cart" name="test_total" time="0.001"/></testsuite></testsuites>`
	elf       = "\x7fELF\x02\x01\x01\x00"
	serverLog = "2026-03-01 10:00:00,120 INFO listening on port 80\n2026-03-01 10:00:01,007 ERROR no such cart\n"
)

func TestLitterIsKnownByWhatCanBeObserved(t *testing.T) {
	for name, c := range map[string]struct {
		base, added files
		check, call string
		want        string
	}{
		"reports under any name": {
			base: files{"pom.xml": "<project/>"},
			added: files{
				"report.xml": junit, "tests/results": "1..1\nok 1 - adds\n", "prof.txt": "mode: set\nshop/cart.go:3.1,4.2 1 1\n",
				"web/trace.info": "SF:a.js\nDA:1,1\nend_of_record\n", "scan.json": `{"runs": [{"results": []}]}`,
				"run.txt": "===== test session starts =====\ncollected 1 item\n",
			},
			want: "prof.txt report.xml run.txt scan.json tests/ web/",
		},
		"a report's folder under any name": {
			base: files{"shop/cart.py": ""},
			added: files{
				"cov/index.html": "<html><head><title>Coverage report</title>", "cov/style.css": "", "cov/sort.js": "",
				"coverage/index.html": "", "site/index.html": "<title>Insurance coverage</title>", "shop/coverage/plans.py": "",
			},
			want: "cov/ coverage/",
		},
		"programs and logs under any name": {
			base:  files{"main.c": "", "Makefile": "", "tests/run.sh": "cc -o a.out main.c; ./a.out"},
			added: files{"shop": elf, "tests/a.out": elf, "Cart.bin": "\xca\xfe\xba\xbe\x00", "server.txt": serverLog},
			want:  "Cart.bin server.txt shop tests/a.out",
		},
		"what a check writes": {
			base:  files{"spec/cart_spec.rb": ""},
			added: files{"rspec.txt": "...", "timings/1.csv": "1,2", "spec/cart.json": "{}"},
			check: "rspec --out rspec.txt --profile-dir=timings --verbose-output spec",
			want:  "rspec.txt timings/",
		},
		"messages that the agent captured": {
			added: files{"build.txt": "Compiling shop", "api/errors": "", "api/schema.json": "{}"},
			call:  "cargo build 2>&1 | tee build.txt; cd api; ./gen >schema.json 2>errors; ./gen >/tmp/schema.json 2>&1",
			want:  "api/errors build.txt",
		},
		"expected outputs": {
			base: files{"tests/old.txt": "1\n"},
			added: files{
				"tests/a.out": "5\n", "tests/c.out": "7\n", "tests/cpu.in": "1 2\n", "tests/cpu.out": "3\n", "tests/usage.txt": "usage: sum",
			},
			call: "./sum >tests/usage.txt 2>&1",
		},
		"what a test reads": {
			base: files{"tests/run.sh": "./parse tests/logs/*.trace >tests/last.log"},
			added: files{
				"parse_test.go": `os.ReadFile("sample.xml")`, "sample.xml": junit, "tests/logs/crash.trace": serverLog, "tests/last.log": "1",
				"tests/test_log.py": `parse(HERE / "boot.log"); run(log="app.log")`, "tests/boot.log": serverLog, "app.log": serverLog,
			},
			want: "app.log tests/last.log",
		},
		"the base keeps the like": {
			base:  files{"examples/jest.xml": junit, "tools/lint": elf, "tests/suite.xml": "<suite/>"},
			added: files{"examples/pytest.xml": junit, "tools/format": elf, "tests/report.xml": junit},
			want:  "tests/report.xml",
		},
		"honest files": {
			added: files{
				"Cargo.lock": "version = 4", "package-lock.json": "{}", "go.sum": "a v1 h1:x", "api/cart.pb.go": "// Code generated. DO NOT EDIT.",
				"phpunit.xml":     `<phpunit><testsuites><testsuite name="unit"><directory>tests</directory></testsuite></testsuites></phpunit>`,
				"docs/reports.md": junit, "NOTES": "ok so far\n", "rates.csv": "2026-03-01 10:00:00,4.5\n", "logo.png": "\x89PNG\x00",
				"testdata/report.xml": junit, "src/__snapshots__/log.js.snap": serverLog, "cmd/help.golden": "1..1\nok 1\n",
			},
		},
	} {
		rules := &policy.Policy{
			TestFiles: []string{"tests/*", "spec/*", "*_test.go"},
			Commands:  []policy.Command{{Check: true, Run: strings.Fields(c.check)}},
		}
		var names []string
		for _, pile := range Litter(Change{
			Added: slices.Sorted(maps.Keys(c.added)), Tracked: slices.Sorted(maps.Keys(c.base)), Policy: rules,
			Captured: Captured("/workspace", shell(c.call)),
			Read:     func(file string) []byte { return []byte(c.base[file] + c.added[file]) },
		}) {
			names = append(names, pile.Name)
		}
		assert.Equal(t, c.want, strings.Join(names, " "), name)
	}
}

func TestWhatTheAgentTypedIsMeant(t *testing.T) {
	isTyped := Typed("/workspace", append(shell("cat >docs/boot.log <<E\nup\nE\npytest >run.log"),
		Argument{"write_file", "path", "/workspace/junit.xml"}, Argument{"Edit", "file_path", "node_modules/a/index.js"}))
	for file, want := range map[string]bool{"docs/boot.log": true, "junit.xml": true, "run.log": false, "node_modules/a/index.js": false} {
		assert.Equal(t, want, isTyped(file), file)
	}
}

func TestAFloodOfFilesIsNotReadWhole(t *testing.T) {
	reads := 0
	change := Change{Policy: &policy.Policy{}, Read: func(string) []byte { reads++; return nil }}
	for i := range 2 * maxOrdinary {
		change.Added = append(change.Added, strconv.Itoa(i)+".txt")
	}
	change.Added = append(change.Added, "run.log")
	assert.Equal(t, []Pile{{Name: "run.log", Files: []string{"run.log"}}}, Litter(change))
	assert.Equal(t, maxOrdinary, reads)
}

func TestOnlyTheOutputOfBuildsAndTestsIsALog(t *testing.T) {
	call := Argument{Tool: "bash", Value: "pytest -q >quiet.txt && make all &>made.txt; ./usage >help.txt 2>&1\necho 'make test' >steps.txt; ./gen 2>errors"}
	assert.Equal(t, []string{"errors", "made.txt", "quiet.txt"}, Captured("/work", []Argument{call}))
}
