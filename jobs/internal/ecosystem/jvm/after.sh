if [ -n "$jvm_builds" ]; then
  rm -f "$gradle_scripts/errand-tests.gradle"
  # A copy among a build's resources is some test's data too.
  jvm_reports ! -path '*/src/*' ! -path '*/test-classes/*' ! -path '*/resources/*' -print | sort >"$reporters/jvm-reports"
  number=10000
  while IFS= read -r file; do
    number=$((number + 1))
    report=$reporters/results/jvm-$number.junit
    mv "$file" "$report"
  done <"$reporters/jvm-reports"
  # A failing test ends neither tool with an error, so something else did.
  [ "$ended" = 0 ] || [ $number = 10000 ] || : >"$reporters/results/step-failed"
fi
