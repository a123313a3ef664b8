# Runs one rank as a task of srun, and records how it ended. $1 is the attempt's folder.
# The job's variables are set only inside its command file, so they cannot disturb this shell.
cd "$1/out" || exit 126
rank=$SLURM_PROCID
cause=ended
group=

signal_rank() { [ -z "$group" ] || kill -s "$1" -- "-$group" 2>/dev/null; }

# Slurm signals a task alone or all its descendants too, depending on the site. So the console sends URG,
# which programs ignore, and the trainer gets exactly one TERM however often that comes.
stop() {
    [ "$cause" = ended ] || return
    cause=stopped
    signal_rank TERM
}

# Slurm is ending the allocation: for us once the grace is over, or else for reasons of its own.
end() {
    if [ "$cause" = stopped ] || [ -e ../stop ]; then
        cause=stopped
        signal_rank KILL
    else
        cause=interrupted
        signal_rank TERM
    fi
}

[ -e ../stop ] && exit 0
set -m # Gives the rank a process group of its own.
"$BASH" "../command-$rank" </dev/null >>"$rank.log" 2>&1 &
group=$!
set +m
trap stop URG
trap end TERM
trap : HUP INT QUIT USR1 USR2

# A signal ends `wait` early.
while kill -0 "$group" 2>/dev/null; do wait "$group"; done
wait "$group"
code=$?

# A shell dies of TERM at once, while the trainer that it started is still saving.
while [ "$cause" != ended ] && signal_rank 0; do sleep 0.2; done
signal_rank KILL
# A job whose status is lost would run again, so on a full disk this waits for room.
status="$code $cause"
until echo "$status" >"$rank.exit" || [ "$cause" != ended ] || [ ! -w "$1/out" ]; do sleep 1; done
exit "$code"
