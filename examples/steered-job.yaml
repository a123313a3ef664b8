# An ordinary Job. In a namespace that is steered, ranks 0 to 15 share a rack, and so do 16 to 31.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  completionMode: Indexed
  completions: 32
  parallelism: 32
  backoffLimit: 0
  template:
    metadata:
      annotations:
        rackconsole/slice-nodes: "16"
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: debian:stable-slim
          command: [sleep, "600"]
          resources:
            limits:
              nvidia.com/gpu: 4
