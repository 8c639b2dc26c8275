package golang

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/ci/script"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

var workflows = ecosystem.CI{
	Actions: map[string]ecosystem.Action{
		"actions/setup-go":              {Toolchain: "go", Version: "go-version"},
		"golangci/golangci-lint-action": {Toolchain: "golangci-lint", Version: "version", Script: "cd {working-directory=.} && golangci-lint run {args}"},
		"dominikh/staticcheck-action":   {Script: "cd {working-directory=.} && staticcheck ./..."},
		"robherley/go-test-action":      {Script: "cd {moduledirectory=.} && go test {testarguments=./...}"},
	},
	Read: readCall, Adopt: adopt,
	Variables: regexp.MustCompile(`^(?:GO(?:PROXY|SUMDB|NOSUMDB|NOPROXY|PRIVATE|FLAGS|TOOLCHAIN|ROOT|PATH|BIN|CACHE|MODCACHE|OS|ARCH|111MODULE)|CGO_\w+)$`),
}

// gofmt lists what is not formatted, and exits with 0 all the same.
const gofmt = `unformatted=$(git ls-files -z -co --exclude-standard '*.go' ':!:*vendor/*' ':!:*testdata/*' | xargs -0 -r gofmt -l "$@")
[ -z "$unformatted" ] || { printf 'Not formatted as gofmt has it:\n%s\n' "$unformatted"; exit 1; }`

func readCall(f ecosystem.Folder, c script.Call) ecosystem.Reading {
	program, args := path.Base(c.Args[0]), c.Args[1:]
	if program == "go" && len(args) > 1 && (args[0] == "run" || args[0] == "tool") {
		program, _, _ = strings.Cut(path.Base(args[1]), "@")
		args = args[2:]
	}
	verb := strings.Join(args[:min(len(args), 1)], "")
	lint := func(name string, run ...string) ecosystem.Reading {
		return ecosystem.Reading{Purpose: ecosystem.Lint, Name: name, Run: run}
	}
	switch {
	case (program == "go" || program == "richgo") && verb == "test" || program == "gotestsum" || program == "ginkgo":
		if ecosystem.HasFlag(args, "-c", "-bench", "-fuzz") && ecosystem.HasFlag(args, "-c", "-run", "-fuzz") {
			return ecosystem.Reading{}
		}
		whole := c.Partial || slices.Contains(args, "./...") || program == "gotestsum"
		flags, _ := ecosystem.Options(args, testFlags)
		return ecosystem.Reading{Purpose: ecosystem.Test, Run: flags, Partial: !whole || c.Dir != "." || ecosystem.HasFlag(args, "-run")}
	// Where generated code is committed, a generator that lacks its tools could only spoil it.
	case program == "go" && verb == "generate" && !f.Holds("**/{*[._]gen,*generated*,*.pb,*_string,*mock*}.go"):
		return ecosystem.Reading{Purpose: ecosystem.Build, Run: c.Args}
	case program == "go" && slices.Contains([]string{"generate", "build", "install", "mod", "get"}, verb):
		return ecosystem.Reading{Purpose: ecosystem.Install}
	case program == "go" && verb == "vet":
		return lint("vet", c.Args...)
	case program == "gofmt" && !slices.Contains(args, "-w"):
		flags, _ := ecosystem.Options(args, map[string]bool{"-s": false})
		return lint(program, append([]string{"sh", "-c", gofmt, program}, flags...)...)
	case program == "golangci-lint" && verb == "run":
		flags, _ := ecosystem.Options(args, map[string]bool{"--config": true, "-c": true, "--build-tags": true, "--enable": true, "--disable": true})
		return lint(program, append([]string{program, "run"}, flags...)...)
	case program == "staticcheck":
		r := lint(program, append([]string{"sh", "-c", `PATH="$PATH:$(go env GOPATH)/bin" exec staticcheck "$@"`, program}, args...)...)
		r.Needs = []string{"go", "install", "honnef.co/go/tools/cmd/staticcheck@latest"}
		return r
	}
	return ecosystem.Reading{}
}

// testFlags decide which tests there are, and how long they may take. The race detector needs a C compiler, which a
// sandbox may lack, and would slow each of the many runs.
var testFlags = map[string]bool{
	"-tags": true, "--tags": true, "-short": false, "-timeout": true, "-p": true, "-vet": true, "-skip": true,
}

const usualTimeout = 10 * time.Minute

// needsContainers matches the tags of tests whose TestMain would end a package's other tests too.
var needsContainers = regexp.MustCompile(`e2e|docker|container|acceptance`)

// adopt keeps to all the packages, since another job may test those that this one leaves out.
func adopt(_ ecosystem.Folder, p *ecosystem.Project, _, tests []ecosystem.Step) {
	if len(tests) == 0 {
		return
	}
	test := ecosystem.Fullest(tests)
	if test.Call.Dir != "." && test.Partial {
		return
	}
	test.Run = slices.DeleteFunc(slices.Clone(test.Run), func(flag string) bool {
		name, value, _ := strings.Cut(flag, "=")
		limit, _ := time.ParseDuration(value)
		// A limit that suits CI's machines may be too short for a sandbox.
		return name == "-timeout" && limit < usualTimeout || strings.HasSuffix(name, "-tags") && (test.Equipped || needsContainers.MatchString(value))
	})
	p.Test.From = test.From
	p.Test.Run = slices.Insert(p.Test.Run, 2, test.Run...)
	if p.Coverage != nil {
		p.Coverage.Run = slices.Insert(p.Coverage.Run, 2, test.Run...)
	}
}
