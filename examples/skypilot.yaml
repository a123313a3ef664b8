# rackconsole submit examples/skypilot.yaml
name: hello-sky
num_nodes: 2
resources:
  accelerators: GB200:4
  job_recovery:
    max_restarts_on_errors: 1
envs:
  MODEL_SIZE: 8b
setup: echo "setting up $MODEL_SIZE"
run: |
  echo "rank $SKYPILOT_NODE_RANK of $SKYPILOT_NUM_NODES has $SKYPILOT_NUM_GPUS_PER_NODE GPUs"
