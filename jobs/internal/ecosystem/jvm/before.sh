# Maven and Gradle are mostly started by a wrapper in the repository, so no shim would see them. They are told through
# their own settings to go on after a failure, and the reports that they always write are gathered afterwards.
jvm_reports() {
  find . \( -name .git -o -name node_modules \) -prune -o -type f -name 'TEST-*.xml' \
    \( -path '*/surefire-reports/*' -o -path '*/failsafe-reports/*' -o -path '*/test-results/*' \) "$@"
}
jvm_builds=
if command -v java >/dev/null; then
  jvm_builds=$(git ls-files -co --exclude-standard -- '*pom.xml' '*.gradle' '*.gradle.kts' 2>/dev/null | head -n 1)
fi
if [ -n "$jvm_builds" ]; then
  # Only what this run writes counts. A report among the sources is some test's data.
  jvm_reports ! -path '*/src/*' -exec rm -f {} +
  export MAVEN_OPTS="-Dmaven.test.failure.ignore=true ${MAVEN_OPTS:-}" ERRAND_GRADLE_TESTS="$reporters/names"
  gradle_scripts=${GRADLE_USER_HOME:-$HOME/.gradle}/init.d
  mkdir -p "$gradle_scripts" && cp "$reporters/tests.gradle" "$gradle_scripts/errand-tests.gradle"
fi
