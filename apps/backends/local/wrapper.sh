# Leads one rank's session and records how it ended. $1 is the launch's folder.
# The job's variables are set only inside `command`, so they cannot disturb this shell.
folder=$1

# Signals sent to the group are meant for the job. A handler, unlike an ignored signal, is not inherited.
trap : HUP INT QUIT TERM USR1 USR2

# Our input closes once the console has tried to claim the launch for us, or has died.
read -r _
read -r kind pid _ <"$folder/claim" && [ "$kind $pid" = "process $$" ] || exit 0

(
    # The stop file is written before TERM is sent, so one or the other reaches this subshell.
    [ -e "$folder/stop" ] && exit 143
    exec </dev/null >>"$folder/log" 2>&1
    . "$folder/command"
)
code=$?

# A job whose status is lost would run again. So this writes in place, into space that is already ours,
# and waits for room on a file system that copies on write.
record() {
    until echo "$code $1" 1<>"$folder/exit" || [ ! -d "$folder" ]; do sleep 1; done
}

if [ -e "$folder/stop" ]; then
    record stopped
    # Other processes may still be saving. While we live, our pid names their session and nobody else's.
    while :; do kill -s STOP $$; done
fi
record ended
kill -s KILL 0
