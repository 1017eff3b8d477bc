#!/usr/bin/env bash
# Builds the release binary, installs the peers under target/, and compares. Needs Python 3.11+ and z3.
set -euo pipefail
cd "$(dirname "$0")/.."
cargo build --release --locked
python3 -m venv target/peers
target/peers/bin/pip install --quiet --requirement benches/requirements.txt
exec target/peers/bin/python benches/compare.py "$@"
