# rackconsole submit examples/job.yaml
# Any field of docs/jobs.md may be given. Only a size is required.
name: hello
nodes: 4
slice_nodes: 2 # Ranks 0 and 1 share a rack, and so do 2 and 3.
time_limit_s: 10m
movable: true
env:
  STEPS: 3
run: |
  for step in $(seq "$STEPS"); do
    echo "step $step: rank $RACKCONSOLE_RANK on $RACKCONSOLE_NODE in rack $RACKCONSOLE_RACK"
    sleep 1
  done
