#!/usr/bin/env bash
# Prints the accuracy and calibration tables for a folder of data sets.
#   scripts/accuracy.sh [-seeds N] FOLDER
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
go build -C "$root/bench" -o ../bin/accuracy ./accuracy
exec "$root/bin/accuracy" "$@"
