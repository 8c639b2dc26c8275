# Sourced by inside.sh, after docker.sh: a cluster of one node. Errand's account has only the role that the manual
# lists, in a namespace that enforces the restricted pod security standard.

cluster=$scratch/cluster
mkdir -p "$cluster"
for dir in /var/lib /usr/libexec; do # the kubelet writes there whatever it is told
	mkdir -p "$cluster/over$dir" "$cluster/work$dir"
	mount -t overlay -o "lowerdir=$dir,upperdir=$cluster/over$dir,workdir=$cluster/work$dir" overlay $dir
done
# Without an address of its own a bridge borrows a pod's, and when that pod goes the others lose their gateway for a while.
ip link add pods address 02:00:0a:63:00:01 type bridge
ip address add 10.99.0.1/24 dev pods
ip link set pods up
# No kube-proxy runs, so the API server itself has the address of its Service.
ip address add 10.96.0.1/32 dev lo

# The node's network plug-in accepts a NetworkPolicy and ignores it. "firewall on" stands in for one that enforces it.
cat >"$cluster/firewall" <<END
#!/bin/sh
export LD_LIBRARY_PATH=$libraries
[ "\$1" = on ] || exec $tools/usr/sbin/nft delete table inet pods
exec $tools/usr/sbin/nft 'table inet pods {
	chain input { type filter hook input priority 0; iifname "pods" meta l4proto tcp reject with tcp reset; iifname "pods" drop; }
	chain forward { type filter hook forward priority 0; iifname "pods" drop; }
}'
END
chmod +x "$cluster/firewall"
"$cluster/firewall" on

openssl genrsa -out "$cluster/accounts.key" 2048 2>/dev/null
for account in admin,system:masters errand,servers; do
	user=${account%,*} token=$(openssl rand -hex 16)
	echo "$token,$user,$user,${account#*,}" >>"$cluster/tokens.csv"
	cat >"$cluster/$user.kubeconfig" <<END
{"apiVersion": "v1", "kind": "Config", "current-context": "test",
 "clusters": [{"name": "test", "cluster": {"server": "https://10.99.0.1", "certificate-authority": "certs/apiserver.crt"}}],
 "users": [{"name": "$user", "user": {"token": "$token"}}],
 "contexts": [{"name": "test", "context": {"cluster": "test", "user": "$user"}}]}
END
done
cat >"$cluster/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: 10.99.0.1
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
evictionHard: {memory.available: 10Mi}
failCgroupV1: false
failSwapOn: false
imageGCHighThresholdPercent: 100
makeIPTablesUtilChains: false
oomScoreAdj: 0
resolvConf: ""
END

kubectl() { env -i HOME="$scratch" "$kubernetes/bin/kubectl" --kubeconfig "$cluster/admin.kubeconfig" "$@"; }
daemon etcd etcd --data-dir "$cluster/etcd" --unsafe-no-fsync
daemon apiserver kube-apiserver --etcd-servers=http://127.0.0.1:2379 --cert-dir="$cluster/certs" --secure-port=443 \
	--advertise-address=10.99.0.1 --service-cluster-ip-range=10.96.0.0/24 --token-auth-file="$cluster/tokens.csv" \
	--authorization-mode=RBAC --service-account-key-file="$cluster/accounts.key" \
	--service-account-signing-key-file="$cluster/accounts.key" --service-account-issuer=https://cluster.test \
	--kubelet-preferred-address-types=InternalIP --disable-admission-plugins=TaintNodesByCondition
docker save localhost/{pause,plain,other,guest}:1 | ctr -n k8s.io images import - >/dev/null
await apiserver kubectl get --raw /readyz
daemon scheduler kube-scheduler --kubeconfig "$cluster/admin.kubeconfig" --leader-elect=false --secure-port=0
daemon kubelet kubelet --config "$cluster/kubelet.yaml" --kubeconfig "$cluster/admin.kubeconfig" \
	--root-dir "$cluster/kubelet" --cert-dir "$cluster/kubelet-certs" --node-ip 10.99.0.1

kubectl create -f - >/dev/null <<END
---
{apiVersion: v1, kind: Namespace, metadata: {name: errand-sandboxes, labels: {pod-security.kubernetes.io/enforce: restricted}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: errand-sandboxes}}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: plain}, handler: runc}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: errand, namespace: errand-sandboxes}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, create, delete]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: errand, namespace: errand-sandboxes}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: errand}
subjects: [{kind: User, name: errand}]
END
await kubelet kubectl wait --for=condition=Ready node/backends
ln -s "$kubernetes/bin/kubectl" "$cluster/kubectl"
export ERRAND_TEST_KUBERNETES=$cluster
