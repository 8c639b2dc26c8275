if [ -n "$jvm_builds" ]; then
  rm -f "$gradle_scripts/errand-tests.gradle"
  # Only what this run wrote counts. A copy among a build's resources is some test's data.
  find . \( -name .git -o -name node_modules -o -name test-classes -o -path '*/build/resources' \) -prune -o -type f -name 'TEST-*.xml' \
    \( -path '*/surefire-reports/*' -o -path '*/failsafe-reports/*' -o -path '*/test-results/*' \) -cnewer "$reporters/jvm-start" -print |
    sort >"$reporters/jvm-reports"
  number=10000
  while IFS= read -r file; do
    number=$((number + 1))
    cp "$file" "$reporters/results/jvm-$number.junit"
  done <"$reporters/jvm-reports"
  # A failing test ends neither tool with an error, so something else did.
  [ "$ended" = 0 ] || [ $number = 10000 ] || : >"$reporters/results/step-failed"
fi
