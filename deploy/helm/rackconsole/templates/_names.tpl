{{/* The name of the release's objects. It leaves room for the longest suffix. */}}
{{- define "rackconsole.name" -}}
{{- $name := contains "rackconsole" .Release.Name | ternary .Release.Name (printf "%s-rackconsole" .Release.Name) -}}
{{- $name | replace "." "-" | trunc 53 | trimSuffix "-" -}}
{{- end }}

{{/* The same for objects outside the release's namespace, where another release could have the same name. */}}
{{- define "rackconsole.clusterName" -}}
{{- if ne .Release.Namespace "rackconsole" }}{{ .Release.Namespace }}-{{ end }}{{ include "rackconsole.name" . }}
{{- end }}

{{/* The admission policy passes over pods with this name. */}}
{{- define "rackconsole.selector" -}}
app.kubernetes.io/name: rackconsole
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "rackconsole.labels" -}}
{{ include "rackconsole.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "rackconsole.metadata" -}}
name: {{ include "rackconsole.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "rackconsole.labels" . | nindent 2 }}
{{- end }}

{{- define "rackconsole.url" -}}
{{- if .Values.url -}}
{{ trimSuffix "/" .Values.url }}
{{- else if .Values.ingress.enabled -}}
{{ .Values.ingress.tls | ternary "https" "http" }}://{{ .Values.ingress.host }}
{{- else -}}
http://{{ include "rackconsole.name" . }}.{{ .Release.Namespace }}.svc:{{ .Values.service.port }}
{{- end }}
{{- end }}
