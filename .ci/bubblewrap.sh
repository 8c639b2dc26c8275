#!/usr/bin/env bash
# Installs bubblewrap with the system's package manager, if it is missing.
set -euo pipefail
command -v bwrap >/dev/null && exit 0
[ "$(uname)" = Linux ] || exit 0 # elsewhere the backend is Docker

as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)
echo "Installing bubblewrap, which Errand's sandbox needs."
if command -v apt-get >/dev/null; then
	"${as_root[@]}" apt-get update -qq
	"${as_root[@]}" apt-get install -y -qq bubblewrap
elif command -v dnf >/dev/null; then
	"${as_root[@]}" dnf install -y bubblewrap
elif command -v zypper >/dev/null; then
	"${as_root[@]}" zypper --non-interactive install bubblewrap
elif command -v pacman >/dev/null; then
	"${as_root[@]}" pacman -S --noconfirm bubblewrap
elif command -v apk >/dev/null; then
	"${as_root[@]}" apk add bubblewrap
else
	echo "No known package manager here. Install bubblewrap yourself; it needs Linux." >&2
	exit 1
fi
