#!/usr/bin/env bash
# Gathers in .tools/bases all that the Dockerfiles would download, since the test engine has no network: a Debian from
# debootstrap, the packages that they install, Node, and Go's modules. bases.sh makes images of them.
set -euo pipefail
bases=$(realpath .tools)/bases
mkdir -p "$bases"

# The words after each "apt-get install", and what the official Go image has for a build.
packages=$(cat deploy/docker/*.Dockerfile | tr -d '\\\n' | grep -oP 'apt-get install \K[^&]*' | tr -s ' ' '\n' | grep '^[a-z]' | sort -u)
packages+=$'\ngcc\nlibc6-dev\nmake'

debian() {
	[ "$(cat "$bases/packages" 2>/dev/null)" != "$packages" ] || return 0
	local root=$bases/debian unpacked=$bases/debootstrap deb
	rm -rf --one-file-system "$root" "$unpacked" "$bases/packages"
	mkdir "$unpacked"
	(cd "$unpacked" && apt-get download -qq debootstrap && dpkg -x ./*.deb .)
	DEBOOTSTRAP_DIR=$unpacked/usr/share/debootstrap unshare --mount \
		"$unpacked/usr/sbin/debootstrap" --variant=minbase bookworm "$root" >"$bases/debootstrap.log"
	chroot "$root" apt-get clean
	chroot "$root" apt-get update -qq
	# shellcheck disable=SC2086
	chroot "$root" apt-get install -qq --download-only --no-install-recommends $packages

	# They become the only repository that this Debian knows.
	mkdir "$root/srv/packages"
	mv "$root"/var/cache/apt/archives/*.deb "$root/srv/packages"
	(cd "$root/srv/packages" && for deb in *.deb; do
		dpkg-deb --field "$deb"
		printf 'Filename: ./%s\nSize: %s\nSHA256: %.64s\n\n' "$deb" "$(stat -c %s "$deb")" "$(sha256sum "$deb")"
	done >Packages)
	echo 'deb [trusted=yes] file:/srv/packages ./' >"$root/etc/apt/sources.list"
	rm -rf "$root"/var/lib/apt/lists/* "$root"/var/cache/apt/*.bin
	echo "$packages" >"$bases/packages"
}

node() {
	[ -x "$bases/node/bin/node" ] ||
		micromamba create -q -y -p "$bases/node" --relocate-prefix /opt/node -c conda-forge nodejs=22
}

# Lists the files of a module proxy that has what go.sum names. A capital letter is written there as ! and the small one.
modules() {
	go mod download
	awk '{ sub("/go.mod", "", $2); for (i = split("info mod zip", ends); i; i--) print $1 "/@v/" $2 "." ends[i] }' go.sum |
		sed 's/[A-Z]/!\L&/g' | sort -u |
		(cd "$(go env GOMODCACHE)/cache/download" && while read -r file; do [ ! -e "$file" ] || echo "$file"; done) >"$bases/modules"
}

# Compiles the program's packages as the Dockerfile does, and lists their part of the build cache: each archive, and the
# entries that lead to it. The engine compiles whatever it misses there.
compiled() {
	local archives
	archives=$(go list -export -deps -f '{{.Export}}' ./cmd/errand | grep -oE '../[0-9a-f]{64}-d$')
	echo "$archives" >"$bases/compiled"
	(cd "$(go env GOCACHE)" && grep -rlF --include='*-a' -f <(cut -c4-67 <<<"$archives") .) >>"$bases/compiled"
}

debian
node
modules
compiled
