#!/usr/bin/env bash
# Regenerates reports/. Name reports to regenerate only those.
# The README's figure is reports/verify/verify-sharp.lambda-curve-lambda-against-phi.svg.
set -euo pipefail
cd "$(dirname "$0")/.."
cargo build --release --locked

declare -A arguments=(
  [verify]=""
  [bounds]="--phi 1/4,1/2,1,2"
  [prove]="proofs"
  [table1]=""
  [gap]="--paper-truth --phi 1/4,1/2,1,2"
  [poster]=""
  [survey]="--replicates 16 --seed 20270104"
  [survey-variational]="--variational --cases 67 --special 33 --seed 20270104"
  [calibrate]="--replicates 3 --restarts 2 --dispersion 1,2"
)
[ $# -gt 0 ] || set -- "${!arguments[@]}"

for name in "$@"; do
  staging_directory=$(mktemp -d)
  read -ra flags <<<"${arguments[$name]}"
  target/release/nmf-verify "${name%%-*}" "${flags[@]}" --out "$staging_directory/$name" >/dev/null
  rm -rf "$staging_directory/$name/units" "reports/${name:?}"
  mv "$staging_directory/$name" reports/
  rmdir "$staging_directory"
done
