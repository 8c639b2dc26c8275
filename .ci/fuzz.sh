#!/usr/bin/env bash
# Fuzzes every target in the module, one after another, and goes on past one that fails.
#
#   [FUZZTIME=30s] [FUZZWORKERS=N] .ci/fuzz.sh [PATTERN]
#
# PATTERN chooses among "folder FuzzName". An input that fails is written to the package's testdata/fuzz, where it is a
# seed of the ordinary tests from then on.
set -euo pipefail
cd "$(dirname "$0")/.."

module=$(go list -m)
corpus=$(go env GOCACHE)/fuzz/$module
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# `go test -fuzz` would compile every dependency again with counters. Only our code and the Markdown parser need them.
counted='-d=libfuzzer -dwarf=false'
build() {
	go test -c -vet=off -gcflags="$module/...=$counted" -gcflags="github.com/yuin/goldmark/...=$counted" -o "$work/test" "./$1"
}

targets=$(git grep --untracked -o '^func Fuzz[A-Za-z0-9_]*' -- '*_test.go' | sed 's|/[^/]*:func | |' | sort | grep -E -e "${1:-.}")
built='' failed=()
while read -r -u 3 folder name; do
	[ "$folder" = "$built" ] || build "$folder"
	built=$folder
	if (cd "$folder" && "$work/test" -test.run '^$' -test.fuzz "^$name\$" -test.fuzztime "${FUZZTIME:-30s}" \
		-test.fuzzminimizetime 200x -test.parallel "${FUZZWORKERS:-$(nproc)}" -test.fuzzcachedir "$corpus/$folder") >"$work/log" 2>&1; then
		echo "ok   $folder $name: $(grep -o 'execs: [0-9]*' "$work/log" | tail -n 1)"
	else
		echo "FAIL $folder $name"
		grep -v '^fuzz: elapsed' "$work/log"
		failed+=("$name")
	fi
done 3<<<"$targets"
[ ${#failed[@]} -eq 0 ]
