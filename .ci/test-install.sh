#!/usr/bin/env bash
# Installs Errand outside the checkout as a user would, runs the demo with it, and removes it again.
# Usage: test-install.sh [deb] [go]. The default is both. "deb" needs root or sudo, and the output of `make dist`.
set -euo pipefail
checkout=$PWD
module=github.com/errand-bot/errand
as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)

scratch=$(mktemp -d)
chmod 755 "$scratch"
undo=()
finish() {
	local status=$? step
	cd /
	for step in "${undo[@]}"; do "$step" || status=1; done
	rm -rf "$scratch"
	exit "$status"
}
trap finish EXIT

fail() {
	echo "test-install: $*" >&2
	exit 1
}

demo() {
	"$@" version
	"$@" demo --auto | tee "$scratch/demo.log"
	grep -q 'Verdict: proven' "$scratch/demo.log" || fail "the demo did not end in a proof"
}

remove_deb() {
	"${as_root[@]}" rm -rf /var/lib/errand
	"${as_root[@]}" dpkg --purge errand
	if getent passwd errand >/dev/null; then "${as_root[@]}" userdel errand; fi
	if getent group errand >/dev/null; then "${as_root[@]}" groupdel errand; fi
}

from_deb() {
	local arch deb archive
	arch=$(go env GOARCH)
	deb=$(echo "$checkout"/dist/errand_*_"$arch".deb)
	archive=$(echo "$checkout"/dist/errand_*_linux_"$arch".tar.gz)
	[ -f "$deb" ] || fail "there is no package in dist/: run make dist"
	(cd "$checkout/dist" && sha256sum --quiet --check SHA256SUMS)
	# What is here already may be someone's real installation, which the clean-up would destroy.
	if [ -e /usr/bin/errand ] || [ -e /var/lib/errand ] || [ -e /etc/errand ] || getent passwd errand >/dev/null; then
		fail "this machine has an Errand package, its folders or its user; run this test on one that has none"
	fi

	undo+=(remove_deb)
	"${as_root[@]}" dpkg --install "$deb"
	[ "$(stat -c '%U %a' /var/lib/errand)" = "errand 700" ] || fail "/var/lib/errand is not the user errand's alone"
	[ "$(stat -c '%U %a' /etc/errand/environment)" = "root 600" ] || fail "/etc/errand/environment is not root's alone"
	cmp /usr/lib/systemd/system/errand.service "$checkout/deploy/systemd/errand.service"
	if ldd /usr/bin/errand >/dev/null 2>&1; then fail "the program is not static"; fi
	if [ -n "$(sh "$checkout/deploy/c-compiler.sh")" ]; then
		[[ $(/usr/bin/errand version) == *Python* ]] || fail "the program lacks tree-sitter, though a C compiler is here"
	fi
	tar -xzOf "$archive" --wildcards '*/errand' | cmp - /usr/bin/errand

	local service=("${as_root[@]}" setpriv --reuid errand --regid errand --clear-groups --no-new-privs --bounding-set -all
		env -i HOME=/var/lib/errand PATH=/usr/bin:/bin errand)
	"${service[@]}" config check /usr/share/errand/errand.example.yml >/dev/null
	demo "${service[@]}"

	# Neither an upgrade nor a purge may cost the signing key.
	local key
	key=$("${service[@]}" key)
	"${as_root[@]}" dpkg --install "$deb"
	[ "$("${service[@]}" key)" = "$key" ] || fail "an upgrade changed the signing key"
	"${as_root[@]}" dpkg --purge errand
	if [ -e /usr/bin/errand ] || [ -e /etc/errand ]; then fail "a purge left the package's files"; fi
	[ -n "$("${as_root[@]}" find /var/lib/errand -name signing-key.pem)" ] || fail "a purge removed the signing key"
}

# The dependencies stay in the module cache, and are shared with ordinary builds. Errand's own copy must not.
remove_module() {
	local cache info
	cache=$(go env GOMODCACHE)
	[ ! -d "$cache/${module%/*}" ] || chmod -R u+w "$cache/${module%/*}"
	rm -rf "${cache:?}/${module%/*}" "$cache/cache/download/${module%/*}"
	for info in "$cache"/cache/vcs/*.info; do
		if grep -qsF "$module" "$info"; then rm -rf "${info%.info}" "${info%.info}.lock" "$info"; fi
	done
}

from_go() {
	# A repository of the files as they are now, whatever tags and history the checkout has or lacks.
	local origin=$scratch/errand.git commit
	git init -q --bare -b main "$origin"
	git -C "$checkout" ls-files -z --cached --others --exclude-standard |
		git -C "$checkout" --git-dir "$origin" --work-tree . update-index -z --add --remove --stdin
	commit=$(git -C "$origin" -c user.name=test -c user.email=test@errand.invalid commit-tree -m Errand "$(git -C "$origin" write-tree)")
	git -C "$origin" update-ref refs/heads/main "$commit"

	undo+=(remove_module)
	GOBIN=$scratch/bin GOPRIVATE=${module%/*} GIT_ALLOW_PROTOCOL=file GIT_CONFIG_COUNT=1 \
		GIT_CONFIG_KEY_0="url.file://$origin.insteadOf" GIT_CONFIG_VALUE_0="https://$module" \
		go install -tags netgo,osusergo -ldflags '-s -w' "$module/cmd/errand@$commit"
	"$scratch/bin/errand" version | grep -qF "${commit:0:12}" || fail "the program does not know its version"
	mkdir "$scratch/home"
	demo env -i HOME="$scratch/home" PATH="$scratch/bin:$PATH" errand
}

[ $# -gt 0 ] || set -- deb go
cd "$scratch"
for way in "$@"; do
	echo "--- installing with: $way"
	case $way in
	deb) from_deb ;;
	go) from_go ;;
	*) fail "unknown way $way: use deb or go" ;;
	esac
done
