# Rehearses a call of Gradle, so that it can then run offline. A test task resolves all that it needs before its
# first action, which here ends it.
work=$(mktemp -d) || exit
echo 'allprojects { tasks.withType(Test).configureEach { doFirst { throw new StopExecutionException() } } }' >"$work/no-tests.gradle"
gradle=gradle
if [ -f gradlew ] && bash ./gradlew --version; then
  gradle='bash ./gradlew'
  rm -f .gradle/errand-no-wrapper
elif [ -f gradlew ]; then
  mkdir -p .gradle && : >.gradle/errand-no-wrapper
fi
{
  $gradle --init-script "$work/no-tests.gradle" --no-build-cache "$@" 2>&1
  echo $? >"$work/code"
} | tee "$work/log"
read -r code <"$work/code"
# What does not compile is for the checks to report.
grep -q 'Compilation failed\|Compilation error' "$work/log" && ! grep -q 'Could not resolve' "$work/log" || exit "$code"
