#!/usr/bin/env bash
# Installs pnpm and Yarn, and Node.js where it is missing, for the tests of Node projects.
set -euo pipefail

mkdir -p .tools/bin
PATH="$PWD/.tools/bin:$PATH"
if ! command -v npm >/dev/null; then
  micromamba create -q -y -p "$PWD/.tools/node" -c conda-forge nodejs=26.10.0
  for program in node npm npx; do ln -sfn "../node/bin/$program" ".tools/bin/$program"; done
fi
if [ ! -x .tools/node-managers/bin/pnpm ] || [ ! -x .tools/node-managers/bin/yarn ]; then
  npm install --global --prefix .tools/node-managers --no-audit --no-fund pnpm@10.34.10 yarn@1.22.22
fi
for program in pnpm yarn; do ln -sfn "../node-managers/bin/$program" ".tools/bin/$program"; done
