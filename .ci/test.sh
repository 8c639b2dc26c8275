#!/usr/bin/env bash
# Runs every untagged test once, with the `go test` command that it is given. The packages that decide what a job does
# must each be covered by their own tests. Only they are instrumented, so no other is compiled twice.
set -uo pipefail
least=80
measured=$(go list ./jobs/internal/{runner,stage/...,inbox,outbox}) || exit
others=$(go list -tags "$TAGS" ./... | grep -vxF "$measured") || exit

status=0
# shellcheck disable=SC2086
env "$@" -tags "$TAGS" $others || status=1
# shellcheck disable=SC2086
env "$@" -tags "$TAGS" -cover $measured | awk -v least=$least '
	{ print }
	match($0, /coverage: [0-9.]+%/) && substr($0, RSTART + 10) + 0 < least { low = low "\n" $0 }
	END { if (low) { print "FAIL: their own tests must cover " least "% of these packages:" low; exit 1 } }' || status=1
exit $status
