#!/bin/sh
# A stand-in for a trainer: trainer.sh STARTUP_S CHECKPOINT_S CHECKPOINTS
# Each start pays for starting up, and each stop loses the work since the last checkpoint.
saved=$(cat "$SLURM_JOB_ID.saved" 2>/dev/null)
sleep "$1"
while [ "${saved:-0}" -lt "$3" ]; do
    sleep "$2"
    [ -e "$SLURMD_NODENAME.down" ] && exec sleep infinity # Slurm cannot end what is on a node that is down.
    saved=$((${saved:-0} + 1))
    echo "$saved" >"$SLURM_JOB_ID.saved"
done
