#!/bin/bash
# Submits a sweep as a Slurm job array, and then a job that writes its report.
#
#   SHARDS=16 scripts/slurm-sweep.sh --time=1:00:00 --cpus-per-task=4 \
#       nmf-verify estimate --rank 2..6 --phi 1/4,1 --replicates 1024 --out sweep
#
# Options before the command go to sbatch, in any form that it accepts. The directory of --out must be one
# that all nodes share. ROUNDS=3 runs the array three times, for sweeps that decide on more work as they go.
set -euo pipefail

# Slurm runs this same file on the nodes.
case ${1:-} in
    as-shard) exec "${@:3}" --threads "${SLURM_CPUS_PER_TASK:-1}" --shard "$SLURM_ARRAY_TASK_ID/$2" ;;
    as-report) exec "${@:2}" --threads "${SLURM_CPUS_PER_TASK:-1}" ;;
esac

shards=${SHARDS:-4}
rounds=${ROUNDS:-1}
options=(--parsable --job-name=nmf-verify)
# The options of sbatch(1) that never consume the next word. Every other one does, unless its value is attached.
short_flags=hHOQsvVW
long_flags='consolidate-segments|contiguous|exclusive|get-user-env|help|hold|ignore-pbs|nice|no-kill|no-requeue'
long_flags+='|oom-kill-step|overcommit|oversubscribe|parsable|propagate|quiet|reboot|requeue|spread-job'
long_flags+='|spread-segments|stepmgr|test-only|usage|use-min-nodes|verbose|version|wait'
consumes_next_word() {
    [[ $1 =~ ^-[$short_flags]*[^${short_flags}k-]$ || ($1 =~ ^--[^=]+$ && ! $1 =~ ^--($long_flags)$) ]]
}
while [[ ${1:-} == -* ]]; do
    option=$1
    shift
    [[ $option != -- ]] || break
    options+=("$option")
    if consumes_next_word "$option" && (($# > 0)); then
        options+=("$1")
        shift
    fi
done
if [[ ! "$shards $rounds" =~ ^[1-9][0-9]*\ [1-9][0-9]*$ || ! " $*" =~ \ --out[\ =] ]]; then
    echo "usage: [SHARDS=4] [ROUNDS=1] $0 [SBATCH-OPTION...] nmf-verify COMMAND ... --out DIR" >&2
    exit 2
fi

if ! command -v -- "$1" >/dev/null; then
    echo "$0: the command '$1' was not found; put -- between the sbatch options and the command" >&2
    exit 2
fi

# With afterany, the next job also recomputes the units of a shard that failed or timed out.
for ((round = 0; round < rounds; round++)); do
    job=$(sbatch "${options[@]}" --array="0-$((shards - 1))" "$0" as-shard "$shards" "$@")
    options+=(--dependency="afterany:${job%%;*}")
    echo "shards: job ${job%%;*}"
done
job=$(sbatch "${options[@]}" "$0" as-report "$@")
echo "report: job ${job%%;*}"
