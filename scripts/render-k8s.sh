#!/usr/bin/env bash
# Renders the chart into plain manifests, in k8s/ or the given directory. Needs helm.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
out=${1:-$root/k8s}
notice='# Generated from deployments/chart by scripts/render-k8s.sh. Change it through an overlay.'

# render DIR [HELM_OPTION...]
render() {
  local dir=$1 rendered file
  shift
  rendered=$(mktemp -d)
  helm template kongo "$root/deployments/chart" --output-dir "$rendered" "$@" >/dev/null
  mkdir -p "$dir"
  # Only files with the notice are ours to remove.
  for file in "$dir"/*.yaml; do
    if [[ -f $file && $(head -n 1 "$file") == "$notice" ]]; then rm "$file"; fi
  done

  local templates=$rendered/headwater/templates
  {
    echo "$notice"
    echo 'apiVersion: kustomize.config.k8s.io/v1beta1'
    echo 'kind: Kustomization'
    # Kustomize names the ConfigMap after its content, which does the work of the chart's checksum.
    echo 'configMapGenerator:'
    echo '  - name: kongo'
    echo '    literals:'
    sed -n 's/^  "\(.*\)": "\(.*\)"$/      - \1=\2/p' "$templates/settings.yaml"
    rm "$templates/settings.yaml"
    echo 'resources:'
    for file in "$templates"/*.yaml; do
      echo "  - ${file##*/}"
      {
        echo "$notice"
        sed -e '1d' -e '/^# Source: /d' -e '/^$/d' -e '/^  namespace: /d' -e '/managed-by: Helm$/d' \
          -e '/^      annotations:$/d' -e '/"checksum\/settings"/d' "$file"
      } >"$dir/${file##*/}"
    done
  } >"$dir/kustomization.yaml"
  rm -r "$rendered"
}

export LC_ALL=C
render "$out"
render "$out/trial" --set trial.kafka.enabled=true,trial.simulator.enabled=true
