package php

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/ci/script"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

var workflows = ecosystem.CI{
	Actions: map[string]ecosystem.Action{"shivammathur/setup-php": {Toolchain: "php", Version: "php-version"}},
	Read:    readCall, Adopt: adopt,
	Variables: regexp.MustCompile(`^(?:COMPOSER\w*|XDEBUG_\w+)$`),
}

// linters maps each to the flag, if any, without which it would rewrite the files.
var linters = map[string]string{"phpstan": "", "psalm": "", "phpcs": "", "parallel-lint": "", "php-cs-fixer": "--dry-run", "pint": "--test"}

func readCall(f ecosystem.Folder, c script.Call) ecosystem.Reading {
	args := c.Args
	if args[0] == "php" {
		_, args = ecosystem.Options(args[1:], map[string]bool{"-d": true})
	}
	if len(args) == 0 {
		return ecosystem.Reading{}
	}
	program, args := strings.TrimSuffix(path.Base(args[0]), ".phar"), args[1:]
	verb := strings.Join(args[:min(len(args), 1)], "")
	checkFlag, isLinter := linters[program]
	switch {
	case slices.Contains([]string{"phpunit", "simple-phpunit", "pest", "paratest"}, program), program == "artisan" && verb == "test":
		return ecosystem.Reading{Purpose: ecosystem.Test, Run: args, Partial: c.Dir != "." || ecosystem.HasFlag(args, "--group", "--filter")}
	case program == "artisan" && (verb == "key:generate" || verb == "migrate"):
		return ecosystem.Reading{Purpose: ecosystem.Build, Run: append([]string{"php", program}, args...)}
	case isLinter && (checkFlag == "" || slices.Contains(args, checkFlag) || verb == "check"):
		return ecosystem.Reading{Purpose: ecosystem.Lint, Name: program, Run: append([]string{"php", "vendor/bin/" + program}, args...)}
	case program == "composer" && c.Dir == ".":
		if i := slices.IndexFunc(args, func(arg string) bool { return arg != "run" && arg != "run-script" && !strings.HasPrefix(arg, "-") }); i >= 0 {
			return ecosystem.Reading{Script: composerScript(f, args[i])}
		}
	}
	return ecosystem.Reading{}
}

// composerScript returns the lines of one, in which "@php" stands for PHP and "@name" for another script.
func composerScript(f ecosystem.Folder, name string) string {
	var manifest struct{ Scripts map[string]any }
	_ = json.Unmarshal([]byte(f.Read("composer.json")), &manifest) // one that cannot be read has none
	lines, isList := manifest.Scripts[name].([]any)
	if !isList {
		lines = []any{manifest.Scripts[name]}
	}
	var text strings.Builder
	for _, item := range lines {
		line, _ := item.(string)
		rest, refers := strings.CutPrefix(line, "@")
		if refers && !strings.HasPrefix(rest, "php ") {
			rest = "composer " + rest
		}
		text.WriteString(rest + "\n")
	}
	return strings.TrimSpace(text.String())
}

func adopt(f ecosystem.Folder, p *ecosystem.Project, _, tests []ecosystem.Step) {
	if len(tests) == 0 || p.Test == nil {
		return
	}
	test := ecosystem.Fullest(tests)
	if test.Call.Dir != "." {
		return
	}
	p.Test.From = test.From
	options, _ := ecosystem.Options(test.Run, map[string]bool{"--exclude-group": true, "--bootstrap": true, "--configuration": true, "-c": true})
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		if name == "-c" {
			name = "--configuration"
		}
		// A file that is not in the repository is one that the job has made.
		if name == "--exclude-group" || f.ReadAt(value) != "" {
			p.Test.Run = slices.Insert(p.Test.Run, min(2, len(p.Test.Run)), name+"="+value)
		}
	}
}
