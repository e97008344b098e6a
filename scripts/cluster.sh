#!/usr/bin/env bash
# A real Kubernetes cluster of one node, with an image registry, for the tests. It runs in namespaces of its own, and
# the machine gains only one network interface. It needs root on Debian, and python3 with pip.
#
#   build              fetches and builds the programs, which takes a few minutes the first time
#   up                 starts an empty cluster, and prints the line that tells the tests where it is
#   down               ends all that `up` started
#   stop|start PART    kills or starts kube-apiserver, kubelet or kube-router, which is what enforces NetworkPolicy
set -euo pipefail
self=$(realpath "$0")
home=${PROCTOR_TEST_CLUSTER:-/var/tmp/proctor-test-cluster}
tools=${XDG_CACHE_HOME:-$HOME/.cache}/proctor-test-cluster
netns=proctor-test outside=192.168.215.1 inside=192.168.215.2 pods=10.215.0.0/16 services=10.216.0.0/24
export PATH=$tools/bin:$tools/conda/bin:$PATH:/usr/sbin:/sbin KUBECONFIG=$home/kubeconfig

from_conda() {
  local dir=$1 spare=$tools/spare list
  shift
  list=$(printf '"%s",' "$@")
  python3 -m pip install --quiet --no-deps --only-binary=:all: --target "$spare/client" py-rattler==0.28.0 2>/dev/null
  python3 -I "${self%/scripts/*}/adapters/toolkits/conda_install.py" \
    "{\"files\": \"$dir\", \"spare\": \"$spare\", \"arch\": \"$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/')\", \"packages\": [${list%,}]}"
  rm -rf "$spare"
}

from_debian() {
  local packages=(containerd containernetworking-plugins docker-registry busybox-static iproute2 ipset iptables openssl)
  dpkg -s "${packages[@]}" >/dev/null 2>&1 || DEBIAN_FRONTEND=noninteractive apt-get install -qq -y \
    --no-install-recommends -o DPkg::Lock::Timeout=600 "${packages[@]}" >/dev/null
}

build() {
  mkdir -p "$tools/bin"
  [ -x "$tools/conda/bin/kubelet" ] ||
    from_conda "$tools/conda" kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-client=1.34 etcd
  for name in iptables iptables-save iptables-restore; do ln -sf /usr/sbin/xtables-legacy-multi "$tools/bin/$name"; done
  [ ! -x "$tools/bin/kube-router" ] || return 0
  # Debian's own Go is too old. Without optimising, the build takes half as long.
  go version 2>/dev/null | grep -qE 'go1\.(2[1-9]|[3-9][0-9])' ||
    { from_conda "$tools/go" go-nocgo && export GOROOT=$tools/go/go PATH=$tools/go/go/bin:$tools/go/bin:$PATH; }
  GOBIN=$tools/bin CGO_ENABLED=0 GOGC=800 go install -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' \
    github.com/cloudnativelabs/kube-router/v2/cmd/kube-router@v2.1.0 2>"$tools/go.log" ||
    { tail -n 20 "$tools/go.log" >&2; return 1; }
}

configure() {
  mkdir -p "$home"/{pki,cni,log,pause/bin}
  cd "$home"
  mkfifo orders
  openssl genrsa -out pki/accounts.key 2048 2>/dev/null
  local token
  token=$(openssl rand -hex 16)
  echo "$token,admin,1,system:masters" >pki/tokens.csv
  cat >kubeconfig <<END
apiVersion: v1
kind: Config
current-context: test
clusters: [{name: test, cluster: {server: "https://$inside:6443", certificate-authority: $home/pki/apiserver.crt}}]
users: [{name: admin, user: {token: $token}}]
contexts: [{name: test, context: {cluster: test, user: admin}}]
END
  echo "$inside:5000" >registry-address
  ln -s "$tools/conda/bin/kubectl" kubectl
  cat >cni/10-pods.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "pods0", "isGateway": true,
  "ipam": {"type": "host-local", "dataDir": "$home/ipam", "subnet": "$pods", "routes": [{"dst": "0.0.0.0/0"}]}}]}
END
  # The second port is for a test's own registry, on this machine's end of the link.
  for registry in "$inside:5000" "$outside:5001"; do
    mkdir -p "hosts/$registry"
    printf 'server = "http://%s"\n[host."http://%s"]\n' "$registry" "$registry" >"hosts/$registry/hosts.toml"
  done
  cat >containerd.toml <<END
version = 2
root = "$home/containerd"
state = "$home/containerd-state"
grpc.address = "$home/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "proctor.invalid/pause:1"
restrict_oom_score_adj = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$home/cni" }
registry.config_path = "$home/hosts"
containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
containerd.runtimes.other.runtime_type = "io.containerd.runc.v2"
containerd.runtimes.runsc.runtime_type = "io.containerd.runsc.v1"
END
  cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$home/containerd.sock
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
address: 127.0.0.1
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
makeIPTablesUtilChains: false
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: 1%, imagefs.available: 1%}
podLogsDir: $home/log/pods
resolvConf: ""
END
  printf 'version: 0.1\nlog: {accesslog: {disabled: true}}\nhttp: {addr: "%s"}\nstorage: {filesystem: {rootdirectory: %s}, delete: {enabled: true}}\n' \
    "$inside:5000" "$home/registry" >registry.yaml

  # The image that holds each pod's namespaces.
  cd pause
  cp /bin/busybox bin/sleep
  tar -cf layer.tar bin
  printf '{"architecture":"%s","os":"linux","config":{"Entrypoint":["/bin/sleep","999999"]},"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
    "$(dpkg --print-architecture)" "$(sha256sum layer.tar | cut -d' ' -f1)" >config.json
  echo '[{"Config":"config.json","RepoTags":["proctor.invalid/pause:1"],"Layers":["layer.tar"]}]' >manifest.json
  tar -cf ../pause.tar manifest.json config.json layer.tar
}

declare -A running
launch() {
  local flags
  case $1 in
    etcd) flags=(--data-dir etcd --unsafe-no-fsync) ;;
    docker-registry) flags=(serve registry.yaml) ;;
    containerd) flags=(--config containerd.toml) ;;
    kube-apiserver) flags=(--etcd-servers=http://127.0.0.1:2379 --cert-dir=pki --advertise-address="$inside"
      --service-account-key-file=pki/accounts.key --service-account-signing-key-file=pki/accounts.key
      --service-account-issuer=https://test --token-auth-file=pki/tokens.csv --authorization-mode=RBAC
      --service-cluster-ip-range="$services" --kubelet-preferred-address-types=Hostname) ;;
    kube-controller-manager) flags=(--kubeconfig=kubeconfig --leader-elect=false --root-ca-file=pki/apiserver.crt
      --service-account-private-key-file=pki/accounts.key) ;;
    kube-scheduler) flags=(--kubeconfig=kubeconfig --leader-elect=false) ;;
    kubelet) flags=(--kubeconfig=kubeconfig --config=kubelet.yaml --root-dir="$home/kubelet"
      --cert-dir="$home/pki/kubelet" --hostname-override=localhost) ;;
    kube-router) flags=(--kubeconfig=kubeconfig --hostname-override=localhost --run-router=false
      --run-service-proxy=false --enable-cni=false --service-cluster-ip-range="$services" --health-port=0) ;;
  esac
  "$1" "${flags[@]}" >>"log/$1" 2>&1 3<&- &
  running[$1]=$!
}

# Process 1 of the cluster's namespaces, so that everything ends with it.
node() {
  mount --make-rshared /
  mount -t tmpfs tmpfs /run
  # The kubelet would set these for the whole kernel. It is shown copies that already hold its values.
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    local file=/proc/sys/${setting%=*} copy=/run/${setting##*/}
    [ ! -e "$file" ] || { echo "${setting#*=}" >"$copy" && mount --bind "$copy" "$file"; }
  done
  cd "$home"
  for part in etcd docker-registry containerd kube-apiserver; do launch $part; done
  until kubectl get --raw /readyz >/dev/null 2>&1; do sleep 0.5; done
  ctr -a containerd.sock -n k8s.io images import pause.tar >/dev/null
  for part in kube-controller-manager kube-scheduler kubelet; do launch $part; done
  until kubectl get node localhost >/dev/null 2>&1; do sleep 0.5; done
  launch kube-router
  exec 3<>orders
  while read -r verb part <&3; do
    [ -z "${running[$part]:-}" ] || { kill -KILL "${running[$part]}" && wait "${running[$part]}"; } || true
    running[$part]=
    [ "$verb" = stop ] || launch "$part"
  done
}

down() {
  if [ -f "$home/pid" ] && grep -qsa "$self" "/proc/$(cat "$home/pid")/cmdline"; then
    kill -KILL "$(cat "$home/pid")"
    sleep 1
  fi
  ip link del $netns 2>/dev/null || true
  ip netns del $netns 2>/dev/null || true
  [ ! -e "$home/orders" ] || rm -rf --one-file-system "$home"
}

up() {
  build
  from_debian
  down
  configure
  ip netns add $netns
  ip link add $netns type veth peer name eth0 netns $netns
  ip addr add $outside/30 dev $netns && ip link set $netns up
  ip -n $netns addr add $inside/30 dev eth0 && ip -n $netns link set eth0 up && ip -n $netns link set lo up
  # The node's way out ends at this machine.
  ip -n $netns route add default via $outside
  echo 0 >/proc/sys/net/ipv4/conf/$netns/forwarding
  setsid nsenter --net=/run/netns/$netns unshare --mount --pid --fork --kill-child --mount-proc "$self" node \
    </dev/null >"$home/log/node" 2>&1 &
  echo $! >"$home/pid"
  for _ in $(seq 300); do
    if kubectl wait --for=condition=Ready node/localhost --timeout=1s >/dev/null 2>&1 &&
      kubectl get serviceaccount default >/dev/null 2>&1; then
      echo "export PROCTOR_TEST_CLUSTER=$home"
      return
    fi
    sleep 1
  done
  tail -n 5 "$home"/log/{node,kube*,containerd} >&2
  echo "the cluster did not start" >&2
  exit 1
}

case ${1:-} in
  build | up | down | node) "$1" ;;
  stop | start) echo "$1 $2" | timeout 10 tee "$home/orders" >/dev/null ;;
  *) sed -n '2,8s/^# \?//p' "$self" >&2 && exit 2 ;;
esac
