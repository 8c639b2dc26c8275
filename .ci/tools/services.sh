#!/usr/bin/env bash
# Installs MySQL and Redis, for the tests of the stock services.
set -euo pipefail

[ -x .tools/services/bin/mysqld ] ||
	micromamba create -q -y -p "$PWD/.tools/services" -c conda-forge mysql-server=8.4.2 mysql-client=8.4.2 redis-server=8.8.0
mkdir -p .tools/bin
for program in mysql mysqladmin mysqld redis-cli redis-server; do
	ln -sfn "../services/bin/$program" ".tools/bin/$program"
done
