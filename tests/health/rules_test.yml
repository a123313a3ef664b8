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

  - name: the newer gauge fires too, and a 45 does not end the alert of the Xid that it overwrites
    interval: 1m
    input_series:
      - {series: 'DCGM_FI_DEV_XID_ERROR{Hostname="a1", gpu="2"}', values: 0 0 79 45x5 0}
    alert_rule_test:
      - {alertname: GpuXid, eval_time: 2m, exp_alerts: *fired}
      - alertname: GpuXid
        eval_time: 7m
        exp_alerts:
          - exp_labels: {Hostname: a1, gpu: "2", xid: "79", rackconsole: "true"}
            exp_annotations: {summary: GPU 2 reported Xid 79}
          - exp_labels: {Hostname: a1, gpu: "2", xid: "45", rackconsole: "true"}
            exp_annotations: {summary: GPU 2 reported Xid 45}
      - {alertname: GpuNeedsRecovery, eval_time: 7m, exp_alerts: []}
      - {alertname: GpuXid, eval_time: 10m, exp_alerts: []}

  - name: a 154 whose cause was never scraped asks for recovery
    interval: 1m
    input_series:
      - {series: 'DCGM_FI_DEV_XID_ERRORS{Hostname="a1", gpu="2"}', values: 0 0 154x5}
    alert_rule_test:
      - {alertname: GpuNeedsRecovery, eval_time: 1m, exp_alerts: []}
      - alertname: GpuNeedsRecovery
        eval_time: 2m
        exp_alerts:
          - exp_labels: {Hostname: a1, gpu: "2", xid: "154", recovery: needed, rackconsole: "true"}
            exp_annotations: {summary: the recovery action of GPU 2 has changed}

  - name: the counter shows an Xid that the gauge never did, and each repeat, but not an old one after a gap
    interval: 1m
    input_series:
      - {series: 'DCGM_FI_DEV_XID_ERRORS{Hostname="a1", gpu="2"}', values: 0 0 45x20}
      - {series: 'DCGM_EXP_XID_ERRORS_TOTAL{Hostname="a1", gpu="2", xid="79"}', values: _ _ 1x4 2x2 stale _x5 2x5}
    alert_rule_test:
      - {alertname: GpuXidCounted, eval_time: 1m, exp_alerts: []}
      - alertname: GpuXidCounted
        eval_time: 5m
        exp_alerts:
          - exp_labels: {Hostname: a1, gpu: "2", xid: "79", count: "1", rackconsole: "true"}
            exp_annotations: {summary: GPU 2 reported Xid 79}
      - alertname: GpuXidCounted
        eval_time: 7m
        exp_alerts:
          - exp_labels: {Hostname: a1, gpu: "2", xid: "79", count: "2", rackconsole: "true"}
            exp_annotations: {summary: GPU 2 reported Xid 79}
      - {alertname: GpuXidCounted, eval_time: 18m, exp_alerts: []}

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
