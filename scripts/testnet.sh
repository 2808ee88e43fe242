#!/usr/bin/env bash
# Builds peer, and runs `peer testnet` with this script's arguments.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

# Build under another name and rename, so that a testnet already running never
# finds bin/peer half written. The link lets go skip an up-to-date build.
next="$root/bin/.peer.$$"
trap 'rm -f "$next"' EXIT
mkdir -p "$root/bin"
ln "$root/bin/peer" "$next" 2>/dev/null || echo "building bin/peer; the first time takes a few minutes" >&2
CGO_ENABLED=0 go build -C "$root" -o "$next" ./peer
[ "$next" -ef "$root/bin/peer" ] || mv -f "$next" "$root/bin/peer"
rm -f "$next"

exec "$root/bin/peer" testnet "$@"
