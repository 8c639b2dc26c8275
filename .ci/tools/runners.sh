#!/usr/bin/env bash
# Installs the test runners and task runners whose reporters the slow tests try. They stay off the PATH.
set -euo pipefail

dir=$PWD/.tools/runners
packages=(jest@29.7.0 vitest@3.2.4 mocha@11.7.1 ava@6.4.1 tape@5.9.0 tap@21.1.0 borp@0.20.0 cross-env@7.0.3 turbo@2.5.5 nx@20.8.2 bun@1.2.19)
wheels=(pytest==8.4.1 tox==4.28.4 django==4.2.23)
[ "$(cat "$dir/installed" 2>/dev/null)" != "${packages[*]} ${wheels[*]}" ] || exit 0
mkdir -p "$dir"
echo '{"private": true}' >"$dir/package.json"
npm install --prefix "$dir" --no-audit --no-fund --no-package-lock "${packages[@]}"
python3 -m venv "$dir/python"
"$dir/python/bin/pip" install --quiet "${wheels[@]}"
if ! command -v prove >/dev/null || ! command -v bats >/dev/null; then
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update -q
  $sudo apt-get install -q -y perl bats
fi
echo "${packages[*]} ${wheels[*]}" >"$dir/installed"
