#!/usr/bin/env bash
# Installs Poetry, for the tests of Python projects that use it.
set -euo pipefail

[ -x .tools/poetry/bin/poetry ] || micromamba create -q -y -p "$PWD/.tools/poetry" -c conda-forge poetry=2.5.1
mkdir -p .tools/bin
ln -sfn ../poetry/bin/poetry .tools/bin/poetry
