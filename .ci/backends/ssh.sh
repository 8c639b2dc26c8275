# Sourced by inside.sh: sshd on a machine of its own, which is a network namespace with its own accounts and host names.

machine=$scratch/machine
mkdir -p "$machine/home/.ssh" /run/sshd
ssh-keygen -q -t ed25519 -N '' -f "$machine/host_key"
ssh-keygen -q -t ed25519 -N '' -f "$machine/client_key"
echo "restrict $(cat "$machine/client_key.pub")" >"$machine/home/.ssh/authorized_keys"
echo 'echo "Welcome. Start-up files may print."' >"$machine/home/.bashrc"
chown -R 64000:64000 "$machine/home"
printf '%s\n' 'root:*:0:0::/:/bin/false' 'sshd:*:64001:65534::/run/sshd:/bin/false' \
	"worker:*:64000:64000::$machine/home:/bin/bash" >"$machine/passwd"
printf '%s\n' '127.0.0.1 localhost' '10.98.0.1 known-to-the-machine.test' >"$machine/hosts"
printf '%s\n' "HostKey $machine/host_key" 'UsePAM no' 'StrictModes no' 'PasswordAuthentication no' 'DisableForwarding yes' \
	'PidFile none' >"$machine/sshd_config"

ip netns add machine
ip link add to-machine type veth peer name to-server netns machine
ip address add 10.98.0.1/24 dev to-machine
ip link set to-machine up
ip -n machine address add 10.98.0.2/24 dev to-server
ip -n machine link set to-server up
ip -n machine link set lo up
# shellcheck disable=SC2016
daemon sshd LD_LIBRARY_PATH="$libraries" nsenter --net=/run/netns/machine unshare --mount sh -ec '
	mount --bind "$1/passwd" /etc/passwd
	mount --bind "$1/hosts" /etc/hosts
	exec "$2" -D -e -f "$1/sshd_config"' sh "$machine" "$tools/usr/sbin/sshd"
await sshd grep -q 'Server listening' "$scratch/sshd.log"
export ERRAND_TEST_SSH=$machine
