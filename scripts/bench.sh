#!/usr/bin/env bash
# Measures Soothsum's speed on Linux, and prints Markdown tables.
#   [DATA=FOLDER] [VOLUNTEERS=FOLDER] scripts/bench.sh [alternatives|wire|scale|mpc|crowd|campaign|hour|commands]...
# With no part named it runs all eight. DATA is a folder of data sets, for scale.
# VOLUNTEERS has a month's file for each volunteer, for campaign.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
go build -C "$root" -o bin/peer ./peer
go build -C "$root/bench" -o ../bin/speed ./speed
[ $# -gt 0 ] || set -- alternatives wire scale mpc crowd campaign hour commands
for part in "$@"; do
  "$root/bin/speed" -peer "$root/bin/peer" -data "${DATA:-}" -volunteers "${VOLUNTEERS:-}" "$part"
done
