package c

import (
	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

// A build's own "test" target calls CTest by its whole path, and is read from the log, as Automake's driver is.
var reporter = ecosystem.Reporter{
	Before:  "export CTEST_OUTPUT_ON_FAILURE=1",
	Shims:   map[string]string{"ctest": ctestShim, "meson": mesonShim},
	Formats: map[string]func([]byte) (*report.Tests, error){"meson": readMeson},
}

const ctestShim = `case " $* " in
*" -N "* | *" --show-only"* | *" --version "* | *" --help"* | *" -S "* | *" --script "* | *" --build-and-test "*) exec "$program" "$@" ;;
esac
for arg; do
  shift
  case $arg in -Q | --quiet | --progress | --stop-on-failure) ;; *) set -- "$@" "$arg" ;; esac
done
[ -z "$names" ] || set -- "$@" -R "^$names\$"
new_report ctest .
run_printing both_streams "$program" "$@"`

const mesonShim = `case "${1:-} $* " in *" --list "* | *" --help "*) exec "$program" "$@" ;; "test "*) ;; *) exec "$program" "$@" ;; esac
if [ -n "$names" ]; then
  set -f
  IFS='|'
  set -- "$@" $(printf %s "$names" | sed 's/^(//; s/)$//; s/\\\(.\)/\1/g')
  set +f
fi
new_report meson .
logs=$(mktemp -d) || exit 126
ERRAND_REPORTING=1 "$program" "$@" --logbase "$logs/log"
code=$?
cat "$logs"/log*.json >"$report" 2>/dev/null
hold $code`
