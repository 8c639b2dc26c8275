#!/usr/bin/env bash
# Installs Debian's pytest and venv, for the tests of Python projects.
set -euo pipefail

/usr/bin/python3 -c 'import ensurepip, pytest' 2>/dev/null && exit 0
sudo=$([ "$(id -u)" = 0 ] || echo sudo)
$sudo apt-get update -q
$sudo apt-get install -q -y python3-pytest python3-venv
