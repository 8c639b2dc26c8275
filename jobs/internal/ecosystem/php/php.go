// Package php is the ecosystem of PHP: Composer and PHPUnit. Where the registry cannot be reached, the PHPUnit and the
// libraries that the sandbox has stand in, and each run's log says so.
package php

import (
	_ "embed"
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/sandbox"
)

//go:embed reporter.php
var reporterScript string

// Ecosystem is all that Errand knows of it.
var Ecosystem = &ecosystem.Ecosystem{
	Name:     "php",
	Detect:   detect,
	CI:       workflows,
	Registry: registry,

	Languages: []source.Language{
		{Extensions: "php", Interpreters: "php", Line: source.Slashes, WordLine: []string{"# "}, Blocks: []source.Span{source.StarBlock}},
	},
	Dialects: dialects,
	Source:   ecosystem.Source{Frameworks: []string{`^\s*use PHPUnit\\`}},

	Manifests:       []string{"composer.json"},
	DependencyFiles: []string{"**/composer.{json,lock}"},

	RunnerFiles:   []string{"**/phpunit{,.dist}.xml{,.dist}"},
	RunnerKeys:    map[string][]string{"composer.json": {"autoload-dev", "config.bin-dir", "config.vendor-dir"}},
	FailFastFiles: settingsFiles,

	Calls: ecosystem.Calls{
		Tests:        []string{`(?:php (?:\S*/)?)?(?:phpunit|pest|paratest)`, `composer(?: run| run-script)? test`},
		InScript:     regexp.MustCompile(`\b(?:php|phpunit|pest|paratest|composer)\b`),
		Interpreters: []string{"php"},
		Scripts: []ecosystem.Scripts{{
			Manifest: "composer.json", Managers: []string{"composer"}, Prefixes: []string{""},
			Lifecycle: []string{"pre-install-cmd", "post-install-cmd", "post-update-cmd", "pre-autoload-dump", "post-autoload-dump"},
		}},
	},
	Reporter: ecosystem.Reporter{
		Files: map[string]string{
			"php/reporter.php": reporterScript, "php/errand.ini": "auto_prepend_file=${ERRAND_PHP_REPORTER}\n",
		},
		// An empty entry stands for PHP's own folder of settings.
		Before: `export ERRAND_PHP_REPORTER="$reporters/php/reporter.php" PHP_INI_SCAN_DIR="${PHP_INI_SCAN_DIR:-}:$reporters/php"`,
	},

	Toolchains: toolchains,

	Layout: sandbox.ToolchainLayout{
		Hidden:   []string{"auth.json"},
		EtcFiles: []string{"php/*/cli/php.ini", "php/*/cli/conf.d/*", "php/*/mods-available/*", "php.ini", "php.d/*"},
	},

	Programs: map[string]string{"php": "", "composer": "php", "phpunit": "php"},
	Version:  []string{"php", "--version"},

	DownloadCaches: []string{".composer/cache"},

	Byproducts:     []string{".phpunit.result.cache", ".phpunit.cache/"},
	GeneratedLocks: map[string]string{"composer.json": "composer.lock"},
	OutputFolders:  map[string][]string{"vendor": {"composer.json"}},
}
