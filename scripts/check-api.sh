#!/usr/bin/env bash
# Fails if the public API has changed in a way that could break a program written for the release.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

release=bfdb92a
version=v0.0.0-20261121134650-e1094eeca1b5
tools=${XDG_CACHE_HOME:-$HOME/.cache}/headwater/apidiff-$version
module=$(go list -m)

if ! git cat-file -e "$release^{commit}" 2>/dev/null; then
  echo "check-api.sh: NOT CHECKED, because this clone lacks commit $release; run git fetch --unshallow" >&2
  exit 0
fi
[[ -x $tools/apidiff ]] || GOBIN=$tools go install "golang.org/x/exp/cmd/apidiff@$version"

# The release never changes, so its API is read once for each Go version.
api=$tools/$release-$(go env GOVERSION).api
if [[ ! -f $api ]]; then
  source=$(mktemp -d)
  trap 'rm -rf "$source"' EXIT
  git archive "$release" go.mod go.sum app codec handlers internal listener state | tar -x -C "$source"
  (cd "$source" && "$tools/apidiff" -m -w api "$module")
  mv "$source/api" "$api"
fi

changes=$("$tools/apidiff" -m -incompatible "$api" "$module" 2> >(grep -v '^Ignoring internal package' >&2))
if [[ -n $changes ]]; then
  printf 'These changes break programs written for %s:\n%s\n' "$release" "$changes" >&2
  exit 1
fi
echo "The API is compatible with $release."
