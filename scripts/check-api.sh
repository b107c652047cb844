#!/usr/bin/env bash
# Fails if the public API has changed in a way that could break a program written for the release,
# unless CHANGELOG.md names the change in its section for that release.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

release=515cd6d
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
  git archive "$release" go.mod go.sum app codec database handlers internal listener state | tar -x -C "$source"
  (cd "$source" && "$tools/apidiff" -m -w api "$module")
  mv "$source/api" "$api"
fi

changes=$("$tools/apidiff" -m -incompatible "$api" "$module" 2> >(grep -v '^Ignoring internal package' >&2))
notes=$(awk -v heading="## Upgrading from $release" '/^## /{within = $0 == heading} within' CHANGELOG.md)
unnamed=
while read -r change; do
  # The example services promise nothing.
  [[ -n $change && ${change%%: *} != */handlers/* ]] || continue
  # A program cannot name an internal type, so it does not matter where one lives.
  grep -qE ': changed from (.*) to \1$' < <(sed -E 's|/internal/[a-z/]+\.|/internal.|g' <<<"$change") && continue
  # "- ./codec/avro.(*Codec[T]).Decode: removed" is about avro.Codec.Decode.
  name=$(sed -E 's/^- (package )?//; s/(:|, method set of) .*//; s/\[[^]]*\]//g; s/[(*)]//g; s|.*/||' <<<"$change")
  grep -qE "\`${name//./\\.}[\`[(]" <<<"$notes" || unnamed+="$change (write \`$name\`)"$'\n'
done <<<"$changes"
if [[ -n $unnamed ]]; then
  printf 'These changes break programs written for %s. Undo them, or say in CHANGELOG.md what a user must do:\n%s' "$release" "$unnamed" >&2
  exit 1
fi
echo "CHANGELOG.md names every change that breaks the API of $release."
