# Makes go test list its tests, and keeps what it prints.
[ "${1:-}" = test ] || exec "$program" "$@"
listing=
for arg; do
  case $arg in
  -args) break ;;
  -c | -n | -h | -help | -list | -list=* | -fuzz | -fuzz=*) exec "$program" "$@" ;;
  -json | --json | -json=true) listing=json ;;
  -v | --v | -v=true) listing=${listing:-text} ;;
  esac
done
shift
case ${1:-} in -C) cd "$2" || exit; shift 2 ;; esac
[ -z "$names" ] || set -- "-run=^$names\$" "$@"
new_report go-test .
case $listing in
json) run_printing "$program" test "$@" ;;
text) run_printing both_streams "$program" test "$@" ;;
*) run_printing both_streams "$program" test -json "$@" ;;
esac
