{{- /*
Releases the pods that wait for the console, once it and the admission policy have gone.
The console's account has gone by then too, so this has one of its own, for as long as it runs.
*/}}
{{- if and .Values.steering.enabled .Values.steering.unsteerOnRemoval }}
{{- $name := print (include "rackconsole.name" .) "-unsteer" }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "rackconsole.labels" . | nindent 4 }}
  annotations: {{- toYaml $hook | nindent 4 }}
{{- $access := dict "root" . "prefix" (print (include "rackconsole.clusterName" .) "-unsteer") "account" $name "annotations" $hook }}
{{- include "rackconsole.access" (set $access "file" "observe.yaml") }}
{{- include "rackconsole.access" (set $access "file" "steer.yaml") }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "rackconsole.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-weight: "1"
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  backoffLimit: 2
  ttlSecondsAfterFinished: 86400 # Its log lists what was released.
  template:
    metadata:
      labels: {{- include "rackconsole.labels" . | fromYaml | merge (dict) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      {{- include "rackconsole.pod" . | nindent 6 }}
      containers:
        - name: unsteer
          command: [rackconsole, unsteer, --backend=kubernetes, {{ print "--pool=" .Values.pool | quote }}]
          {{- include "rackconsole.container" . | nindent 10 }}
          resources: {{- toYaml .Values.workers.resources | nindent 12 }}
{{- end }}
