# Makes dotnet test write TRX, of which it leaves a file for each project and framework. The newer testing platform takes
# other options, and gives only an exit code.
case "${1:-} $* " in
*" --list-tests "* | *" -t "* | *" --help "* | *" -h "*) exec "$program" "$@" ;;
"test "*) shift ;;
*) exec "$program" "$@" ;;
esac
! grep -qs Microsoft.Testing.Platform global.json || exec "$program" test "$@"
work=$(mktemp -d) || exit 126
filter=$(printf %s "$names" | sed 's/^(/FullyQualifiedName~/; s/)$//; s/|/|FullyQualifiedName~/g')
is_value=
for arg; do
  shift
  case $is_value$arg in
  --results-directory) is_value=yes: ;;
  yes:*) is_value= ;;
  --filter | --filter=*) filter= && set -- "$@" "$arg" ;;
  *) set -- "$@" "$arg" ;;
  esac
done
[ -z "$filter" ] || set -- --filter "$filter" "$@"
# The build's servers outlive it, and would keep a pipe open.
ERRAND_REPORTING=1 "$program" test --logger trx --results-directory "$work/results" "$@" >"$work/log" 2>&1
code=$?
cat "$work/log"
held=
for file in "$work"/results/*.trx; do
  [ -f "$file" ] || continue
  new_report trx .
  cat "$file" >"$report"
  if [ $code != 0 ] && grep -q 'outcome="Failed"' "$file"; then echo $code >"$report.held" && held=yes; fi
done
# A project that does not build leaves no report, and its failure is the script's.
[ -n "$held" ] && ! grep -q ': error [A-Z]*[0-9]*:' "$work/log" || exit $code
exit 0
