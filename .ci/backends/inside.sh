#!/usr/bin/env bash
# The part of run.sh that is inside the namespaces. When it ends, they take every process and mount with them.
set -euo pipefail
[ "$PPID" = 1 ] || { echo "Start this through run.sh." >&2; exit 1; }
scratch=$1 servers=$2
shift 2
tools=$(realpath .tools/backends)
kubernetes=$(realpath .tools/kubernetes)
callers_path=$PATH
export PATH=$tools/usr/sbin:$tools/usr/bin:$tools/bin:$kubernetes/bin:/usr/sbin:/usr/bin:/sbin:/bin
libraries=$(echo "$tools"/usr/lib/*-linux-gnu "$tools"/lib/*-linux-gnu | tr ' ' :)
ip() { LD_LIBRARY_PATH=$libraries command ip "$@"; }

# daemon NAME COMMAND... starts a server, with nothing of the caller's environment.
daemon() { env -i PATH="$PATH" HOME="$scratch" "${@:2}" >"$scratch/$1.log" 2>&1 </dev/null & }

# await NAME COMMAND... waits until the command succeeds, or shows the server's log.
await() {
	local deadline=$((SECONDS + 240))
	until "${@:2}" >/dev/null 2>&1; do
		[ $SECONDS -lt $deadline ] || { echo "$1 did not start:" && tail -n 30 "$scratch/$1.log" && exit 1; } >&2
		sleep 0.3
	done
}

private_mounts() {
	mount --make-rprivate /
	mount --make-rshared /
	for dir in /run /opt /var/log; do mount -t tmpfs -o mode=755 tmpfs $dir; done

	# Mounted again, the hierarchies start at our own groups.
	if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
		umount /sys/fs/cgroup && mount -t cgroup2 cgroup2 /sys/fs/cgroup
		mkdir /sys/fs/cgroup/harness
		for pid in 1 $$; do echo $pid >/sys/fs/cgroup/harness/cgroup.procs; done
		sed 's/\w\+/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
	else
		grep ' /sys/fs/cgroup/' /proc/mounts >"$scratch/hierarchies"
		while read -r _ dir type options _; do
			umount "$dir" && mount -t "$type" -o "$options" "$type" "$dir"
		done <"$scratch/hierarchies"
	fi

	# The kubelet and dockerd write sysctls that no namespace covers. They get copies, and the rest is read-only.
	mkdir /run/proc && mount -t proc proc /run/proc # bubblewrap may mount one only where one is wholly visible
	for dir in kernel vm fs; do mount --bind -o ro /proc/sys/$dir /proc/sys/$dir; done
	for name in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_maxkeys,keys/root_maxbytes}; do
		cat "/proc/sys/$name" >"$scratch/${name//\//.}"
		mount --bind "$scratch/${name//\//.}" "/proc/sys/$name"
	done
}

private_mounts
hostname backends
ip link set lo up
for server in $servers; do
	# shellcheck source=/dev/null
	source ".ci/backends/$server.sh"
done
echo "Started $servers in $SECONDS s."
PATH=$callers_path "$@"
