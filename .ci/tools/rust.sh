#!/usr/bin/env bash
# Installs Rust where it is missing, for the tests of Cargo projects.
set -euo pipefail

cargo --version >/dev/null 2>&1 && exit 0
[ -x .tools/rust/bin/cargo ] || micromamba create -q -y -p "$PWD/.tools/rust" -c conda-forge rust=1.96.0
mkdir -p .tools/bin
for program in cargo rustc rustdoc; do ln -sfn "../rust/bin/$program" ".tools/bin/$program"; done
