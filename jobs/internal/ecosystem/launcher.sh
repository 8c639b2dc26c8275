# Runs the command. It fails if it does by itself, or if a runner's failure was held back from it.
. "$reporters/reporter.sh"
chmod +x "$reporters"/bin/* 2>/dev/null
export PATH="$reporters/bin:$PATH"
unset ERRAND_REPORTING
before
(exec "$@")
ended=$?
after
held=$(find "$reporters/results" -type f -name '*.held' | sort | head -n 1)
if [ -z "$held" ]; then
  exit $ended
elif [ $ended = 0 ]; then
  read -r ended <"$held"
else
  : >"$reporters/results/step-failed"
fi
exit "$ended"
