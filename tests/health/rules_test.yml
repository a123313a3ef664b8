rule_files: [../../deploy/monitoring/rules.yml]
evaluation_interval: 5s
tests:
  - name: an Xid fires while the gauge holds it, and not again after a gap or under a new pod
    interval: 1m
    input_series:
      - series: DCGM_FI_DEV_XID_ERRORS{Hostname="a1", gpu="2", pod="first"}
        values: 0 0 79x10 stale
      - series: DCGM_FI_DEV_XID_ERRORS{Hostname="a1", gpu="2", pod="second"}
        values: _x20 79x4 0 0 79x2
    alert_rule_test:
      - {alertname: GpuXid, eval_time: 1m, exp_alerts: []}
      - alertname: GpuXid
        eval_time: 2m
        exp_alerts: &fired
          - exp_labels: {Hostname: a1, gpu: "2", xid: "79", rackconsole: "true"}
            exp_annotations: {summary: GPU 2 reported Xid 79}
      - {alertname: GpuXid, eval_time: 12m, exp_alerts: *fired}
      - {alertname: GpuXid, eval_time: 20m, exp_alerts: []}
      - {alertname: GpuXid, eval_time: 24m, exp_alerts: []}
      - {alertname: GpuXid, eval_time: 27m, exp_alerts: *fired}

  - name: a node whose GPUs fail to join the fabric fires once
    interval: 1m
    input_series:
      - {series: 'DCGM_FI_DEV_FABRIC_MANAGER_STATUS{hostname="a1", gpu="0"}', values: 3 4 4}
      - {series: 'DCGM_FI_DEV_FABRIC_MANAGER_STATUS{hostname="a1", gpu="1"}', values: 3 4 4}
    alert_rule_test:
      - {alertname: GpuFabricUnhealthy, eval_time: 30s, exp_alerts: []}
      - alertname: GpuFabricUnhealthy
        eval_time: 2m
        exp_alerts:
          - exp_labels: {hostname: a1, kind: fabric, rackconsole: "true"}
            exp_annotations: {summary: a GPU failed to join the NVLink fabric}
