#!/usr/bin/env bash
# Runs the packages that have slow tests, and every end-to-end suite, whose traffic is then also held against GitHub's
# own API description.
set -euo pipefail
packages=$({
	git grep -l --untracked '^//go:build.*\bslow\b' -- '*_test.go' | xargs -n1 dirname
	find cmd/errand/e2e -name '*_test.go' -printf '%h\n'
} | sort -u | sed 's|^|./|')
# shellcheck disable=SC2086
go test -count=1 -tags slow -vet=off -ldflags '-s -w' -timeout 30m $packages
