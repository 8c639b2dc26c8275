#!/usr/bin/env bash
# Installs the toolchains of C, Ruby, PHP, the JVM and .NET, and the artifacts that the tests serve as a Maven mirror.
set -euo pipefail

if ! (type cc ccache cmake meson autoreconf automake ruby bundle rspec rake composer phpunit mvn javac) >/dev/null 2>&1; then
	sudo=$([ "$(id -u)" = 0 ] || echo sudo)
	$sudo apt-get update -q
	$sudo apt-get install -q -y --no-install-recommends build-essential ccache cmake meson autoconf automake \
		ruby ruby-bundler ruby-minitest ruby-rspec rake composer phpunit php-mbstring php-xml maven default-jdk-headless
fi

# The tests put these on the PATH themselves, so that no other test finds them.
[ -x .tools/gradle/bin/gradle ] || micromamba create -q -y -p "$PWD/.tools/gradle" -c conda-forge --no-deps gradle=9.3.1
[ -x .tools/dotnet/lib/dotnet/dotnet ] || micromamba create -q -y -p "$PWD/.tools/dotnet" -c conda-forge dotnet-sdk=8.0.408

pom=jobs/internal/checks/testdata/pom.xml
if ! cmp -s "$pom" .tools/maven-mirror/pom.xml; then
	sample=$(mktemp -d)
	mkdir -p "$sample/src/test/java"
	cp "$pom" "$sample"
	echo 'class ATest { @org.junit.jupiter.api.Test void runs() {} }' >"$sample/src/test/java/ATest.java"
	mvn --batch-mode --quiet --file "$sample" -Dmaven.repo.local="$PWD/.tools/maven-mirror" test
	cp "$pom" .tools/maven-mirror/pom.xml
	rm -r "$sample"
fi
