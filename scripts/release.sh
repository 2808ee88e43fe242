#!/usr/bin/env bash
# Builds a static archive of peer for each platform, and their SHA256SUMS.
#
#   scripts/release.sh [VERSION]     the default is what `git describe` says
#
# OUT names the folder (default: dist), and PLATFORMS some of those below.
# Needs GNU tar, gzip, zip and sha256sum.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
version=${1:-$(git -C "$root" describe --tags --always --dirty)}
[[ $version =~ ^[A-Za-z0-9][A-Za-z0-9._+-]*$ ]] || { echo "release.sh: a version has only letters, digits and . _ + -" >&2; exit 1; }
mkdir -p "${OUT:=$root/dist}"
out=$(cd "$OUT" && pwd)
stage=$(mktemp -d)
page=$root/internal/volunteer/site/built
trap 'rm -rf "$stage" "$page"' EXIT

# Each peer gets the volunteer's page built in, so that it needs no Go to serve it.
GOFLAGS='' go run -C "$root" ./peer page "$page"

archives=()
for platform in ${PLATFORMS:-linux-amd64 linux-arm64 linux-armv7 darwin-amd64 darwin-arm64 windows-amd64}; do
  os=${platform%-*} arch=${platform#*-} name=soothsum-$version-$platform
  mkdir "$stage/$name"
  CGO_ENABLED=0 GOOS=$os GOARCH=${arch/armv7/arm} GOARM=7 \
    go build -C "$root" -trimpath -tags withpage -ldflags "-s -w -X main.release=$version" -o "$stage/$name/" ./peer
  cp -R "$root"/{README.md,CHANGELOG.md,SECURITY.md,LICENSE,docs,examples} "$stage/$name"
  mkdir -p "$stage/$name/internal/page/assets/lib" # where the docs say that the built-in libraries' licences are
  cp "$root"/internal/page/assets/lib/*.LICENSE.txt "$stage/$name/internal/page/assets/lib"
  if [[ $os == windows ]]; then
    archive=$name.zip
    rm -f "$out/$archive"
    (cd "$stage" && zip -qr "$out/$archive" "$name")
  else
    archive=$name.tar.gz
    tar -C "$stage" --owner=0 --group=0 --sort=name -czf "$out/$archive" "$name"
  fi
  archives+=("$archive")
  echo "$out/$archive"
done
(cd "$out" && sha256sum "${archives[@]}" >SHA256SUMS)
