# Prometheus rules for dcgm-exporter. Alerts labelled `rackconsole` go to the route in alertmanager.yml.
groups:
  - name: rackconsole
    interval: 5s
    rules:
      # Without the labels of the pod that has the GPU, or each new pod would make an old Xid look new.
      - record: gpu:last_xid:max
        expr: max by (node, Hostname, hostname, gpu) (DCGM_FI_DEV_XID_ERRORS)

      # The gauge keeps its value after a repair, so the alert starts only when the value changes, and
      # then lasts while it stays. Webhooks carry no value: count_values makes a label of it.
      - alert: GpuXid
        expr: |
          count_values by (node, Hostname, hostname, gpu) ("xid",
            gpu:last_xid:max > 0
            unless (
              gpu:last_xid:max == last_over_time(gpu:last_xid:max[1h] offset 1m)
              unless on (node, Hostname, hostname, gpu) ALERTS{alertname="GpuXid"}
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
