#!/usr/bin/env bash
# Runs the paper's own setting on the testnet. Takes testnet's flags, such as --users.
set -euo pipefail
scripts=$(dirname "$0")
exec "$scripts/testnet.sh" --task "$scripts/../examples/paper.toml" "$@"
