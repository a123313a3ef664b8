#!/bin/bash
# One rank of a job: rank.sh FOLDER JOB RANK NODE SECONDS
# Like many trainers, it saves for a moment after TERM and then exits 0, as if it had finished.
folder=$1 job=$2 rank=$3 node=$4

note() { echo "$1 $EPOCHREALTIME $job $rank $node" >>"$folder/journal"; }

exec 9>>"$folder/${job##*/}.$rank.lock" # The kernel frees the lock however the rank ends.
flock --nonblock 9 || note doubled
trap 'sleep 0.5 9>&-; exit 0' TERM
note started
sleep "$5" 9>&- &
wait $! || { sleep 1 9>&-; exit 1; } # Slurm may signal the child first.
note done
