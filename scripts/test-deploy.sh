#!/usr/bin/env bash
# Tests the image, the chart, the dashboard and a rollout on a Kubernetes control plane. Arguments go to `go test`.
# Needs Linux, micromamba for the first run, and what scripts/kafka/kafka.sh needs.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
packages=(
  docker-compose=5.5.1
  etcd=3.4.16
  kubernetes-client=1.34.3
  kubernetes-helm=4.2.0
  kubernetes-server=1.34.3
  prometheus=2.34.0
)
tools=${XDG_CACHE_HOME:-$HOME/.cache}/headwater/deploy-tools-$(cksum <<<"${packages[*]}" | cut -d' ' -f1)

# The marker tells a whole installation from an interrupted one.
if [[ ! -f $tools/installed ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "test-deploy.sh: micromamba is needed to install ${packages[*]}, and is not on PATH" >&2
    exit 1
  fi
  rm -rf "$tools"
  micromamba create --yes --quiet --prefix "$tools" --override-channels --channel conda-forge "${packages[@]}"
  touch "$tools/installed"
fi
"$root/scripts/kafka/kafka.sh" fetch

cd "$root/test/deploy"
PATH=$tools/bin:$PATH HEADWATER_TEST_BROKER=apache go test -count=1 -timeout 15m "$@"
