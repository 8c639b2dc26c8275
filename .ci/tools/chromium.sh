#!/usr/bin/env bash
# Installs the distribution's Chromium, for the tests that drive the web pages.
set -euo pipefail
command -v chromium >/dev/null && exit 0

as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium fonts-liberation
