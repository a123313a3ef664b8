apiVersion: v1
kind: ServiceAccount
metadata: {{- include "rackconsole.metadata" . | nindent 2 }}
{{- $console := dict "root" . "prefix" (include "rackconsole.clusterName" .) "account" (include "rackconsole.name" .) }}
{{- include "rackconsole.access" (set $console "file" "observe.yaml") }}
{{- if .Values.manage.enabled }}
{{- include "rackconsole.access" (set $console "file" "manage.yaml") }}
{{- if .Values.steering.enabled }}
{{- include "rackconsole.access" (set $console "file" "steer.yaml") }}
{{- if .Values.steering.admissionPolicy }}
{{- include "rackconsole.access" (set $console "file" "steer-policy.yaml") }}
{{- end }}
{{- end }}
{{- range .Values.manage.jobNamespaces }}
{{- include "rackconsole.access" (set (set $console "file" "jobs.yaml") "namespace" .) }}
{{- end }}
{{- end }}
