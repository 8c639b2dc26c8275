#!/usr/bin/env bash
# run.sh "docker ssh kubernetes" COMMAND...: runs a command beside real servers for the backends, and removes them.
#
# Everything lives in namespaces and cgroups of its own, so the machine's network, mounts and sysctls stay as they are.
# It needs root, and ERRAND_BINARY, a static build.
set -euo pipefail
cd "$(dirname "$0")/../.."
[ "$(id -u)" = 0 ] || { echo "The backends' servers need root: run this with sudo -E." >&2; exit 1; }

scratch=$(mktemp -d /var/tmp/errand-backends.XXXXXX)
chmod 755 "$scratch"
groups=()
remove() {
	local deadline=$((SECONDS + 30)) # after an interrupt, the processes take a moment to die
	for group in "${groups[@]}"; do
		until find "$group" -depth -type d -exec rmdir {} + 2>/dev/null || [ $SECONDS -ge $deadline ]; do sleep 0.2; done
		[ ! -d "$group" ] || echo "Could not remove $group." >&2
	done
	rm -rf --one-file-system "$scratch"
}
trap remove EXIT

# Version 1 groups go below our own, so that outer limits still hold. Version 2 lets only the root have both
# processes and children with limits.
while IFS=: read -r _ controllers own; do
	if [ -n "$controllers" ]; then
		parent=/sys/fs/cgroup/${controllers#name=}$own
	elif [ -d /sys/fs/cgroup/unified ]; then
		parent=/sys/fs/cgroup/unified$own
	else
		parent=/sys/fs/cgroup
	fi
	group=$parent/$(basename "$scratch")
	mkdir "$group"
	groups+=("$group")
	if [ "$controllers" = cpuset ]; then
		for file in cpuset.cpus cpuset.mems; do cat "$parent/$file" >"$group/$file"; done
	fi
done </proc/self/cgroup

(
	for group in "${groups[@]}"; do echo $BASHPID >"$group/cgroup.procs"; done
	exec unshare --mount --net --cgroup --uts --ipc --pid --fork --kill-child --mount-proc \
		.tools/backends/usr/bin/tini-static -- bash .ci/backends/inside.sh "$scratch" "$@"
)
