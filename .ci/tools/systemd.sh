#!/usr/bin/env bash
# Installs systemd-analyze and strace, with which the unit is checked. Nothing is booted.
set -euo pipefail
command -v systemd-analyze >/dev/null && command -v strace >/dev/null && exit 0

as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -y -qq --no-install-recommends systemd strace
