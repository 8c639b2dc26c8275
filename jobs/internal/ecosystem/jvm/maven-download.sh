# Rehearses a call of Maven, so that it can then run offline. Surefire fetches its provider only once it has classes
# to run, so it is given all of them, and a method that none has.
log=$(mktemp) || exit
{
  "$@" --no-transfer-progress '-Dtest=*#errandRunsNoTest' '-Dit.test=*#errandRunsNoTest' -Dmaven.test.failure.ignore=true \
    -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false -Dfailsafe.failIfNoSpecifiedTests=false \
    -Dit.failIfNoSpecifiedTests=false 2>&1
  echo $? >"$log.code"
} | tee "$log"
read -r code <"$log.code"
# A download that may work next time must not be stored as missing. What does not build is for the checks to report.
if grep 'ERROR.*Could not transfer' "$log" | grep -qv '403\|Forbidden'; then exit "$code"; fi
grep -q 'COMPILATION ERROR\|Compilation failure\|T E S T S' "$log" || exit "$code"
