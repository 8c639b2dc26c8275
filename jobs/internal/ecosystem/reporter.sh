# What the reporters' shell code shares. $reporters is their folder.

# $names is a regular expression such as (a|b) for the only tests that need to run, or empty.
IFS= read -r names <"$reporters/names" || :

# find_program NAME sets $program to the one that a shim stands in for.
find_program() {
  rest=:$PATH:
  rest=${rest#*:"$reporters/bin":}
  while [ -n "$rest" ]; do
    program=${rest%%:*}/$1
    rest=${rest#*:}
    if [ "$program" != "$reporters/bin/$1" ] && [ -f "$program" ] && [ -x "$program" ]; then return; fi
  done
  echo "$1: not found" >&2
  exit 127
}

# new_report FORMAT [FOLDER] sets $report to a new, empty file for one runner's results. Its tests are named after
# the folder, which is by default the way from where the command started to here. Give "." if their names need none.
new_report() {
  IFS= read -r start <"$reporters/start"
  here=$(pwd -P)
  case $here in
  "$start"/*) folder=${2:-${here#"$start"/}} ;;
  *) folder=${2:-.} ;;
  esac
  mkdir -p "$reporters/results/$folder" || exit 126
  number=10000
  until report=$reporters/results/$folder/$number.$1 && (set -C && : >"$report") 2>/dev/null; do
    [ -e "$report" ] || exit 126
    number=$((number + 1))
  done
}

# hold CODE keeps a runner's failure beside its report, and ends the shim as if it had passed.
hold() {
  [ "$1" = 0 ] || echo "$1" >"$report.held"
  exit 0
}

# run_writing COMMAND... ends the shim with a runner that was told to write $report.
run_writing() {
  ERRAND_REPORTING=1 "$@"
  hold $?
}

# run_printing COMMAND... does so with one whose output is the report. A pipe would be kept open by any process
# that a test leaves behind.
run_printing() {
  ERRAND_REPORTING=1 "$@" >>"$report"
  code=$?
  cat "$report"
  hold $code
}

# both_streams COMMAND... is for a runner whose standard error belongs in the report.
both_streams() { ERRAND_REPORTING=1 "$@" 2>&1; }
