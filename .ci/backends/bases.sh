# Sourced by inside.sh, after docker.sh: stand-ins for the Dockerfiles' base images, from what install-bases.sh gathered.
# Each has its programs where the official image has them.

bases=$(realpath .tools/bases)
go_env() { PATH=$callers_path go env "$1"; }

tar -C "$bases/debian" -cf - . | docker import - localhost/debian:1 >/dev/null

# base NAME SETUP [CHANGE...] makes an image of Debian, the archives on standard input, and a command.
base() {
	docker run -i --name base --network none localhost/debian:1 sh -ec "tar -xif - -C /; $2" >/dev/null
	docker commit "${@:3}" base "localhost/$1:1" >/dev/null
	docker rm base >/dev/null
}
# pack FOLDER PLACE FILE... archives files of a folder, to be unpacked in another.
pack() { tar -C "$1" -cf - --transform "s,^,$2/,S" "${@:3}"; }

{
	pack "$(go_env GOROOT)" usr/local/go .
	pack "$(go_env GOMODCACHE)/cache/download" srv/modules -T "$bases/modules"
	pack "$(go_env GOCACHE)" root/.cache/go-build -T "$bases/compiled"
} | base go 'apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends gcc git libc6-dev make' \
	-c 'ENV PATH=/usr/local/go/bin:/usr/sbin:/usr/bin GOPATH=/go GOTOOLCHAIN=local GOPROXY=file:///srv/modules'
pack "$bases/node" opt/node . |
	base node 'ln -s /opt/node/bin/node /opt/node/bin/npm /opt/node/bin/npx /usr/local/bin; useradd --uid 1000 node'
pack "$(dirname "$(PATH=$callers_path command -v micromamba)")" usr/bin -h micromamba | base micromamba true

# Compose mounts the engine's socket from its usual place, which is on our own /run. Only a group lets the server use it.
chgrp 64002 "$scratch/docker.sock"
ln -s "$scratch/docker.sock" /run/docker.sock
# A container on Compose's network reaches the tests at this address.
ip address add 10.97.0.1/32 dev lo
