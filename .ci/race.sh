#!/usr/bin/env bash
# Runs the race detector, which needs a C compiler.
#
#   .ci/race.sh short      the packages with most concurrency: sandboxes, the queue, the store, a job's stages and side tasks
#   .ci/race.sh packages   every untagged test, but for the end-to-end suites
#   .ci/race.sh journeys   the built server and its guests, in the main job and the journeys with most concurrency
#   .ci/race.sh            the last two
set -euo pipefail
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Under root, sandboxes run as another user.
chmod 755 "$work"
mkdir -m 1777 "$work/reports"

# A program's own report would be lost if it was killed, so it goes to a file. A guest has no environment and no such
# folder, but it shares bubblewrap's standard error.
mkdir -m 755 "$work/path"
install -m 666 /dev/null "$work/reports/guests"
cat >"$work/path/bwrap" <<SCRIPT
#!$BASH
exec -c -a bwrap '$(command -v bwrap)' "\$@" 2> >(exec '$(command -v tee)' -a '$work/reports/guests' >&2)
SCRIPT
chmod 755 "$work/path/bwrap"
# The detector otherwise sleeps for a second at each exit.
export GORACE=atexit_sleep_ms=0

race() { CGO_ENABLED=1 go "$1" -race -tags netgo,osusergo "${@:2}"; }
test_with_race() { race test -count=1 -vet=off -timeout 30m "$@"; }

short() {
	test_with_race ./sandbox ./sandbox/internal/... ./sandbox/egress ./sandbox/guest ./sandbox/bwrap ./sandbox/unconfined \
		./jobs/internal/{secret/redact,blob,queue,store,sideline} ./jobs/internal/runner ./jobs/internal/stage/... &&
		test_with_race -run 'SideBySide|BeforeThereIsAHead|CertainFailure' ./jobs/internal/checks
}

packages() {
	# shellcheck disable=SC2046
	test_with_race $(go list ./... | grep -v /cmd/errand/e2e)
}

# journey SUITE [TESTS]. Only the program is built for the detector.
journey() {
	PATH=$work/path:$PATH GORACE="$GORACE log_path=$work/reports/program" ERRAND_BINARY=$work/errand \
		CGO_ENABLED=0 go test -count=1 -vet=off -timeout 30m -tags slow -run "${2:-.}" "./cmd/errand/e2e/$1" || status=1
}

journeys() {
	race build -o "$work/errand" ./cmd/errand
	journey core 'ThroughACrash|WorkersAreBounded|CancelStops|NothingMounted'
	journey ops 'LeaveNoGoroutine|AStopParks'
	journey workspaces TakeTurns
	journey interfaces AnAssistantDelegates
	journey faults 'WebhooksComeLate|ABurst'
}

status=0
case ${1:-all} in
short | packages | journeys) "$1" ;;
all) packages || status=1; journeys ;;
*) echo "usage: $0 [short|packages|journeys]" >&2; exit 2 ;;
esac
if grep -rh -A 60 'WARNING: DATA RACE' "$work/reports"; then
	status=1
fi
exit $status
