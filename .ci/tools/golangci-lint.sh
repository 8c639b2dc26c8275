#!/usr/bin/env bash
# Installs the linter.
set -euo pipefail

[ -x .tools/lint/bin/golangci-lint ] || micromamba create -q -y -p "$PWD/.tools/lint" -c conda-forge golangci-lint=2.12.2
mkdir -p .tools/bin
ln -sfn ../lint/bin/golangci-lint .tools/bin/golangci-lint
