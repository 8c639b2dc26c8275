#!/usr/bin/env bash
# Installs uv, for the tests of Python projects that use it.
set -euo pipefail

[ -x .tools/uv/bin/uv ] || micromamba create -q -y -p "$PWD/.tools/uv" -c conda-forge uv=0.12.21
mkdir -p .tools/bin
ln -sfn ../uv/bin/uv .tools/bin/uv
