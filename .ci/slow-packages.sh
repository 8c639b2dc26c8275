#!/usr/bin/env bash
# Lists the packages that have slow tests, and every end-to-end suite, whose traffic is then also held against GitHub's
# own API description.
set -euo pipefail
{
	git grep -l --untracked '^//go:build.*\bslow\b' -- '*_test.go' | xargs -n1 dirname
	find cmd/errand/e2e -name '*_test.go' -printf '%h\n'
} | sort -u | sed 's|^|./|'
