# shellcheck shell=bash
# Sourced by .ci/run. Installs and starts what the tests need, on Debian or Ubuntu, as root or with sudo.

TEST_IMAGE=node:22-bookworm
services=$(mktemp -d /tmp/hl-ci.XXXXXX)

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -E "$@"; fi; }

# Takes THING=PACKAGE pairs, and installs the packages whose program or path is missing.
install_missing() {
  local pair packages=()
  for pair in "$@"; do
    [[ $pair = /* && -e ${pair%=*} ]] || PATH=$PATH:/usr/sbin command -v "${pair%=*}" >/dev/null || packages+=("${pair#*=}")
  done
  [ ${#packages[@]} -eq 0 ] && return
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
}

# An engine of our own, unless one answers. It has no bridge, and leaves the machine's networking alone.
start_docker() {
  docker info >/dev/null 2>&1 && return
  install_missing dockerd=docker.io
  export DOCKER_HOST=unix://$services/docker.sock
  as_root env PATH="$PATH:/usr/sbin:/sbin" dockerd --host "$DOCKER_HOST" --group "$(id -gn)" --pidfile "$services/pid" \
    --data-root "$services/data" --exec-root "$services/exec" \
    --bridge none --iptables=false --ip-forward=false --ip-masq=false >"$services/docker.log" 2>&1 &
  engine=$!
  for _ in $(seq 120); do
    docker info >/dev/null 2>&1 && return
    sleep 0.5
  done
  cat "$services/docker.log"
  return 1
}

# With no registry at hand, a Debian root with the same toolchains stands in for the default image's base.
make_image() {
  docker image inspect $TEST_IMAGE >/dev/null 2>&1 && return
  if [ -z "${engine:-}" ]; then
    docker pull $TEST_IMAGE
    return
  fi
  install_missing mmdebstrap=mmdebstrap
  local sources=()
  [ -f /etc/apt/sources.list.d/debian.sources ] && sources=(/etc/apt/sources.list.d/debian.sources)
  as_root mmdebstrap --quiet --variant=essential --include=python3,python3-pytest,git,nodejs,procps,chromium,fonts-liberation \
    bookworm "$services/root.tar" "${sources[@]}"
  docker import "$services/root.tar" $TEST_IMAGE >/dev/null
}

# The real base has no Chromium. This builds `browserImage()` over it, which for the stand-in installs nothing.
make_browser_image() {
  local files=(harness/sandboxes/Dockerfile harness/sandboxes/chromium.Dockerfile) name
  name=harness-lab/browser:$(cat "${files[@]}" | sha256sum | cut -c1-16)
  cat "${files[@]}" | docker build --quiet --network host --tag "$name" - >/dev/null
}

start_services() {
  install_missing bwrap=bubblewrap python3=python3 pip3=python3-pip git=git docker=docker.io chromium=chromium redis-server=redis-server \
    slirp4netns=slirp4netns ip=iproute2 iptables=iptables curl=curl openssl=openssl docker-registry=docker-registry \
    /usr/share/fonts/truetype/liberation=fonts-liberation
  start_docker
  make_image
  make_browser_image
}

stop_services() {
  if [ -n "${engine:-}" ] && [ -f "$services/pid" ]; then
    as_root kill "$(cat "$services/pid")"
    wait "$engine" || true
    as_root umount "$services/exec/netns/default" 2>/dev/null || true
  fi
  as_root rm -rf "$services" || true
}
