# Sourced by inside.sh: containerd, a Docker engine with gVisor, and images made from this machine's own programs.

cat >"$scratch/containerd.toml" <<END
version = 2
root = "$scratch/containerd"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:1"
restrict_oom_score_adj = true
disable_hugetlb_controller = true
disable_apparmor = true
cni = {bin_dir = "$tools/usr/lib/cni", conf_dir = "$scratch/cni"}
END
mkdir "$scratch/cni"
cat >"$scratch/cni/pods.conflist" <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "pods", "isDefaultGateway": true,
  "ipam": {"type": "host-local", "subnet": "10.99.0.0/24", "dataDir": "$scratch/addresses"}}]}
END
cat >"$scratch/daemon.json" <<END
{"deprecated-key-path": "$scratch/key.json",
 "runtimes": {"runsc": {"path": "$tools/usr/bin/runsc", "runtimeArgs": ["--network=none"]}}}
END
daemon containerd containerd --config "$scratch/containerd.toml"
await containerd test -S /run/containerd/containerd.sock

export ERRAND_TEST_DOCKER=unix://$scratch/docker.sock
daemon dockerd dockerd --config-file "$scratch/daemon.json" --data-root "$scratch/docker" --exec-root /run/docker \
	--containerd /run/containerd/containerd.sock -H "$ERRAND_TEST_DOCKER" \
	--iptables=false --bridge=none --ip-forward=false --ip-masq=false
docker() { env -i HOME="$scratch" "$tools/usr/bin/docker" -H "$ERRAND_TEST_DOCKER" "$@"; }

rootfs=$scratch/rootfs
mkdir -p "$rootfs"/usr/{bin,lib,lib64,local/bin} "$rootfs/etc"
ln -s usr/bin usr/lib usr/lib64 "$rootfs"
echo 'root:x:0:0::/root:/bin/sh' >"$rootfs/etc/passwd"
programs=$(dpkg -L coreutils dash perl-base grep sed findutils tar | grep -E '^(/usr)?/bin/.'; echo /usr/bin/{getconf,git,unshare,prlimit})
# shellcheck disable=SC2086
cp -L $programs "$rootfs/usr/bin"
cp -r --parents /usr/lib/*/perl-base /usr/lib/locale/C.utf8 "$rootfs"
{ ldd "$rootfs"/usr/bin/* 2>/dev/null || true; } | awk '/^\t/' | grep -o '/[^ ]*' |
	sed -E 's|^/lib|/usr/lib|' | sort -u | xargs cp -L --parents -t "$rootfs"

await dockerd docker info
import() { tar -C "$rootfs" -cf - . | docker import "${@:2}" - "localhost/$1:1" >/dev/null; }
import plain
import other -c 'ENV FLAVOUR=other' -c 'USER root' -c 'ENTRYPOINT ["/bin/false"]'
import pause -c 'ENTRYPOINT ["/bin/sleep", "infinity"]'
install "$ERRAND_BINARY" "$rootfs/usr/local/bin/errand"
import guest
