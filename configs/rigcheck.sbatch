#!/bin/bash
# Runs a profile on every node of a Slurm allocation, then compares the nodes. DIR must be on a shared file system.
#
#   sbatch --nodes=16 --time=8:30:00 rigcheck.sbatch DIR burn-in
#
#SBATCH --job-name=rigcheck
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --ntasks-per-node=1
set -u
out=${1:?usage: rigcheck.sbatch DIR [PROFILE] [OPTIONS]}
shift
rigcheck=${RIGCHECK:-rigcheck}

# At the time limit each node writes its report, and this script goes on to compare them.
trap : TERM
# One node's verdict must not end the others' runs.
srun --whole --cpu-bind=none --kill-on-bad-exit=0 --wait=0 --label "$rigcheck" run --out "$out/%h" "$@"
status=$?

"$rigcheck" compare "$out"/*/
"$rigcheck" compare "$out"/*/ --format html >"$out/comparison.html"
# srun gives the highest status, and a fail must outrank an inconclusive.
grep -qs '^  "verdict": "fail"' "$out"/*/report.json && status=1
exit "$status"
