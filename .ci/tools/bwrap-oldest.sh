#!/usr/bin/env bash
# Unpacks the oldest bubblewrap that the distribution still offers (0.8.0 on Debian 12) as bwrap-oldest.
set -euo pipefail

[ -x .tools/bin/bwrap-oldest ] && exit 0

oldest() { apt-cache madison bubblewrap | awk '/Packages$/ { print $3 }' | sort -V | head -n 1; }
if [ -z "$(oldest)" ]; then
  if [ "$(id -u)" = 0 ]; then apt-get update -qq; else sudo apt-get update -qq; fi
fi

mkdir -p .tools/bin .tools/bwrap-oldest
cd .tools/bwrap-oldest
rm -f ./*.deb
apt-get download -qq "bubblewrap=$(oldest)"
dpkg -x ./*.deb .
ln -sf ../bwrap-oldest/usr/bin/bwrap ../bin/bwrap-oldest
