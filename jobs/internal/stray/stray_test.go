package stray

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/policy"
)

func TestLitter(t *testing.T) {
	for name, c := range map[string]struct{ tracked, added, want string }{
		"python": {
			"pyproject.toml shop/cart.py", "shop/tax.py .coverage.host.1 shop/__pycache__/cart.pyc shop.egg-info/SOURCES.txt sandbox/pyvenv.cfg sandbox/lib/six.py",
			".coverage.host.1 sandbox/ shop.egg-info/ shop/__pycache__/",
		},
		"go":                                  {"go.mod cmd/main.go", "cmd/flags.go go.sum cover.out server cmd/main.go.orig release.sh core.81", "cmd/main.go.orig core.81 cover.out server"},
		"node":                                {"ui/package.json", "ui/package-lock.json ui/node_modules/a/index.js ui/coverage/index.html ui/.eslintcache", "ui/.eslintcache ui/coverage/ ui/node_modules/"},
		"java":                                {"pom.xml src/App.java", "src/App.class target/classes/app.properties src/target/Aim.java", "src/App.class target/"},
		"a new folder with source and litter": {"Makefile", "codec/zip.c codec/zip.o codec/zip.c~", "codec/zip.c~ codec/zip.o"},
		"fixtures":                            {"parse.go", "testdata/crash.log testdata/junit.xml testdata/hello testdata/.DS_Store", "testdata/.DS_Store"},
		"the base keeps such files there": {
			"cases/one/run.log action/node_modules/a/i.js", "cases/two/run.log action/node_modules/b/i.js run.log cases/two/run.bak",
			"cases/two/run.bak run.log",
		},
		"ordinary names": {"README.md", "build/release.py dist/index.js coverage.py core.rs .coveragerc log.go docs/cache.md t/sum.out", ""},
	} {
		read := func(file string) []byte {
			if slices.Contains([]string{"server", "core.81", "testdata/hello"}, file) {
				return []byte("\x7fELF\x02")
			}
			return []byte("#!/bin/sh\n")
		}
		var names []string
		for _, pile := range Litter(Change{Added: strings.Fields(c.added), Tracked: strings.Fields(c.tracked), Policy: &policy.Policy{}, Read: read}) {
			names = append(names, pile.Name)
			assert.NotEmpty(t, pile.Files, name)
		}
		assert.Equal(t, c.want, strings.Join(names, " "), name)
	}
}

func shell(command string) []Argument {
	return []Argument{{Tool: "bash", Name: "command", Value: command}}
}

func TestAuthored(t *testing.T) {
	for name, c := range map[string]struct {
		calls                []Argument
		adds, written, wants string
	}{
		"a file tool, wherever it writes": {
			calls:   []Argument{{"write_file", "path", "./dist/boot.js"}, {"Edit", "file_path", "/workspace/node_modules/a/i.js"}},
			written: "dist/boot.js dist/main.js node_modules/a/i.js node_modules/b/i.js", wants: "dist/boot.js node_modules/a/i.js",
		},
		"a patch": {
			calls:   []Argument{{"apply_patch", "input", "add /workspace/env/load.rs\nupdate /workspace/src/main.rs"}},
			written: "env/load.rs", wants: "env/load.rs",
		},
		"a file that is only read": {calls: shell("cat conf/cache.ini >/tmp/seen"), written: "conf/cache.ini"},
		"a redirect":               {calls: shell("cd conf && cat >local.ini <<EOF\nx\nEOF"), written: "conf/local.ini conf/other.ini", wants: "conf/local.ini"},
		"a here-document, whatever it is called": {
			calls:   shell("cat >t/want.out <<E\n1\nE\ncat <<'E' >dist/boot.js\nE\ninstall -m 644 x conf/a.ini; dd of=b.csv"),
			written: "t/want.out dist/boot.js dist/app.js conf/a.ini b.csv", wants: "b.csv conf/a.ini dist/boot.js t/want.out",
		},
		"a move":   {calls: shell("mv util.py lib/"), written: "lib/util.py", wants: "lib/util.py"},
		"a script": {calls: shell(`python3 -c "open('data/rates.csv', 'w').write('1')"`), written: "data/rates.csv", wants: "data/rates.csv"},
		"a loop":   {calls: shell("for n in a b; do echo 1 >lib/$n.rb; done"), written: "lib/a.rb lib/b.rb", wants: "lib/a.rb lib/b.rb"},
		"a package called build": {
			calls:   shell("cat >internal/build/info.go"),
			written: "internal/build/info.go build/m", wants: "internal/build/info.go",
		},
		"a scaffold that the change needs": {
			calls: shell("./scaffold mailer"), adds: "from lib.mailer import send\nimport lib.api_pb2\nimport lib.cart",
			written: "lib/mailer.py lib/api_pb2.py lib/cart.py lib/unused.py", wants: "lib/mailer.py",
		},
		"a fixture that a test reads": {
			calls: shell("echo boom >spec/crash.log; rspec >run.log"), adds: `File.read("spec/crash.log")`,
			written: "spec/crash.log run.log", wants: "spec/crash.log",
		},
		"a build, whatever its folder": {
			calls: shell("npm run build 2>&1 >/dev/null; cat site-x/page.html; node dist/bundle.js"), adds: "require('../dist/bundle.js')",
			written: "site-x/page.html dist/bundle.js lib/cart.js",
		},
		"output that a command names": {
			calls:   shell("cc -c a.c >build/cc.txt; cp cart.ts dist/cart.ts; echo x | tee a.o .coverage vendor/x/y.go node_modules/z/i.js app.min.js out/all.js"),
			written: "build/cc.txt dist/cart.ts a.o .coverage vendor/x/y.go node_modules/z/i.js app.min.js out/all.js",
		},
		"what is only listed as ignored": {calls: shell("make >trace.log"), adds: "x\n+++ b/.gitignore\n+trace.log", written: "trace.log"},
	} {
		authored := Authored(strings.Fields(c.written), Work{
			Dir: "/workspace", Arguments: c.calls, Files: []string{"src/cart.ts"},
			Patch: "+++ b/main\n+" + strings.ReplaceAll(strings.ReplaceAll(c.adds, "\n", "\n+"), "\n++", "\n+"),
			Read: func(file string) []byte {
				if strings.Contains(file, "pb2") {
					return []byte("# Generated by the protocol buffer compiler.")
				}
				return nil
			},
		})
		assert.Equal(t, c.wants, strings.Join(authored, " "), name)
	}
}

func FuzzAuthored(f *testing.F) {
	f.Add("lib/a.py", "bash", "cat >lib/a.py <<EOF", "+++ b/x\n+import lib.a\n")
	f.Fuzz(func(t *testing.T, file, tool, argument, patch string) {
		work := Work{Dir: "/workspace", Arguments: []Argument{{tool, "input", argument}}, Patch: patch, Read: func(string) []byte { return nil }}
		require.Subset(t, []string{file}, Authored([]string{file}, work))
	})
}
