#!/usr/bin/env bash
# Installs every tool that the slow tests use. Each script does nothing when its tool is already there.
set -euo pipefail
export PATH="$PWD/.tools/bin:$PATH"
mkdir -p .tools/bin
bash .ci/tools/node.sh # others install from npm
for script in .ci/tools/*.sh; do
	bash "$script"
done
