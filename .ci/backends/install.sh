#!/usr/bin/env bash
# Unpacks the servers that the backends are tested against into .tools/. Nothing is installed on the system, and no
# service is started.
set -euo pipefail

debian() {
	[ -e .tools/backends/done ] && return
	mkdir -p .tools/backends/debs
	cd .tools/backends
	[ -n "$(apt-cache madison runsc)" ] || apt-get update -qq
	(cd debs && apt-get download -qq docker.io containerd runc runsc tini containernetworking-plugins \
		openssh-server libwrap0 nftables libnftables1 libnftnl11 libjansson4 libxtables12 libmnl0 libedit2 \
		iproute2 libbpf1 libelf1)
	for deb in debs/*.deb; do dpkg -x "$deb" .; done
	rm -r debs
	touch done
}

kubernetes() {
	[ -x .tools/kubernetes/bin/kubelet ] || micromamba create -q -y -p "$PWD/.tools/kubernetes" -c conda-forge \
		kubernetes-server=1.34.3 kubernetes-node=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16
}

debian &
kubernetes
wait $!
