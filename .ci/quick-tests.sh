#!/usr/bin/env bash
# Prints a pattern for the tests that `make test` has run, so that `make test-slow` need not run them again. Those of
# jobs/github and app/doctor run twice, since only the second run holds their traffic against GitHub's API description.
set -euo pipefail
names() { xargs grep -ohE '^func (Test|Fuzz)[A-Za-z0-9_]*' | cut -d' ' -f2 | sort -u; }
tagged='^//go:build.*\bslow\b'
quick() { git grep -L --untracked "$tagged" -- '*_test.go' | names; }
# A name that a slow test also has, in whatever package, must run.
wanted() { { git grep -l --untracked "$tagged" -- '*_test.go' && git ls-files 'jobs/github/*_test.go' 'app/doctor/*_test.go'; } | names; }
echo "^($(comm -23 <(quick) <(wanted) | paste -sd'|'))\$"
