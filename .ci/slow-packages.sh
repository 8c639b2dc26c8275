#!/usr/bin/env bash
# Lists the packages that have slow tests, and also app/doctor and every end-to-end suite, whose traffic is then held
# against GitHub's own API description.
set -euo pipefail
# The longest start first, so that none is left to run alone at the end. go test runs a package once, however often named.
echo ./cmd/errand/e2e/{pulls,asking,core,engines} ./jobs/internal/{checks,workspace} ./cmd/errand/e2e/... ./app/doctor
git grep -l --untracked '^//go:build.*\bslow\b' -- '*_test.go' ':!cmd/errand/e2e' | xargs -n1 dirname | sort -u | sed 's|^|./|'
