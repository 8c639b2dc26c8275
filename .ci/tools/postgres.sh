#!/usr/bin/env bash
# Installs PostgreSQL, for the tests that start a real server.
set -euo pipefail

[ -x .tools/postgres/bin/postgres ] || micromamba create -q -y -p "$PWD/.tools/postgres" -c conda-forge postgresql=17.10
mkdir -p .tools/bin
for program in initdb pg_ctl pg_isready postgres psql; do
	ln -sfn "../postgres/bin/$program" ".tools/bin/$program"
done
