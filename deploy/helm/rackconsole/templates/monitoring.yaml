{{- $metadata := include "rackconsole.metadata" . | fromYaml }}
{{- $_ := set $metadata "labels" (merge (dict) .Values.monitoring.labels $metadata.labels) }}
{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "rackconsole.selector" $ | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .interval }}
      authorization:
        credentials: {name: {{ quote .token.secret }}, key: {{ quote .token.key }}}
{{- end }}
{{- end }}

{{- $groups := list }}
{{- range $file, $isWanted := dict "console-rules.yml" .Values.monitoring.consoleRules "rules.yml" .Values.monitoring.gpuRules }}
{{- if $isWanted }}
{{- $groups = concat $groups ($.Files.Get (print "files/" $file) | fromYaml).groups }}
{{- end }}
{{- end }}
{{- with $groups }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  groups: {{- toYaml . | nindent 4 }}
{{- end }}
