# Prometheus rules for dcgm-exporter. Alerts labelled `rackconsole` go to the route in alertmanager.yml.
groups:
  - name: rackconsole
    interval: 5s
    rules:
      # Without the labels of the pod that has the GPU, or each new pod would make an old Xid look new.
      - record: gpu:last_xid:max
        expr: max by (node, Hostname, hostname, gpu) ({__name__=~"DCGM_FI_DEV_XID_ERRORS?"})

      # The gauge keeps its value after a repair, so the alert starts only when the value changes, and
      # then lasts while it stays. Webhooks carry no value: count_values makes a label of it.
      # Xids 45 and 154 follow other errors, so they do not end the alert of the one that they overwrite.
      - alert: GpuXid
        expr: |
          count_values by (node, Hostname, hostname, gpu) ("xid",
            gpu:last_xid:max > 0
            unless (
              gpu:last_xid:max == last_over_time(gpu:last_xid:max[1h] offset 1m)
              unless on (node, Hostname, hostname, gpu) ALERTS{alertname="GpuXid"}
            )
          )
          or max by (node, Hostname, hostname, gpu, xid) (
            ALERTS{alertname="GpuXid", xid!~"45|154"}
            and on (node, Hostname, hostname, gpu) (gpu:last_xid:max == 45 or gpu:last_xid:max == 154)
          )
        labels:
          rackconsole: "true"
        annotations:
          summary: GPU {{ $labels.gpu }} reported Xid {{ $labels.xid }}

      # A 154 can overwrite its cause between two scrapes. The gauge lacks its words, but a GPU whose
      # recovery action changes for the first time needs one. The console's rule for 154 then decides.
      - alert: GpuNeedsRecovery
        expr: max by (node, Hostname, hostname, gpu, xid) (ALERTS{alertname="GpuXid", xid="154"})
        labels:
          rackconsole: "true"
          recovery: needed
        annotations:
          summary: the recovery action of GPU {{ $labels.gpu }} has changed

      # Add this counter to dcgm-exporter's. It has a series for each Xid, so none overwrites another.
      - record: gpu_xid:errors:max
        expr: max by (node, Hostname, hostname, gpu, xid) (DCGM_EXP_XID_ERRORS_TOTAL)

      # As GpuXid, with the count as a label, so that the same Xid again is a new alert.
      - alert: GpuXidCounted
        expr: |
          count_values by (node, Hostname, hostname, gpu, xid) ("count",
            gpu_xid:errors:max > 0
            unless (
              gpu_xid:errors:max == last_over_time(gpu_xid:errors:max[1h] offset 1m)
              unless on (node, Hostname, hostname, gpu, xid) ALERTS{alertname="GpuXidCounted"}
            )
          )
        labels:
          rackconsole: "true"
        annotations:
          summary: GPU {{ $labels.gpu }} reported Xid {{ $labels.xid }}

      # Add this field to dcgm-exporter's counters. 4 means that joining the fabric failed.
      - alert: GpuFabricUnhealthy
        expr: count by (node, Hostname, hostname) (DCGM_FI_DEV_FABRIC_MANAGER_STATUS == 4)
        for: 10s
        labels:
          rackconsole: "true"
          kind: fabric
        annotations:
          summary: a GPU failed to join the NVLink fabric
