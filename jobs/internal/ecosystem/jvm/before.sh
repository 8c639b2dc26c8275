# Maven and Gradle are mostly started by a wrapper in the repository, so no shim would see them. They are told through
# their own settings to go on after a failure, and the reports that they always write are gathered afterwards.
jvm_builds=
if command -v java >/dev/null; then
  jvm_builds=$(git ls-files -- '*pom.xml' '*.gradle' '*.gradle.kts' 2>/dev/null | head -n 1)
fi
if [ -n "$jvm_builds" ]; then
  : >"$reporters/jvm-start"
  export MAVEN_OPTS="-Dmaven.test.failure.ignore=true ${MAVEN_OPTS:-}" ERRAND_GRADLE_TESTS="$reporters/names"
  gradle_scripts=${GRADLE_USER_HOME:-$HOME/.gradle}/init.d
  mkdir -p "$gradle_scripts" && cp "$reporters/tests.gradle" "$gradle_scripts/errand-tests.gradle"
fi
