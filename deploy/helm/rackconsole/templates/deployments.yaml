{{- $name := include "rackconsole.name" . }}
{{- $isSplit := .Values.redis.secret }}
{{- $celery := list "celery" "--quiet" "--app" "rackconsole.worker" }}

{{- $serve := list "rackconsole" "serve" "--host=0.0.0.0" "--port=8000" "--no-first-admin" }}
{{- $gunicorn := list "gunicorn" "--config=python:rackconsole.gunicorn" "--bind=0.0.0.0:8000" }}
{{- $parts := dict "web" (merge (dict "command" (empty $isSplit | ternary $serve $gunicorn)) .Values.web) }}
{{- if $isSplit }}
{{- range $queue, $replicas := .Values.workers.replicas }}
{{- $command := concat $celery (list "worker" "--pool" "solo" "--queues" $queue) }}
{{- $_ := set $parts $queue (dict "command" $command "replicas" $replicas "resources" $.Values.workers.resources) }}
{{- end }}
{{- $_ := set $parts "beat" (dict "command" (append $celery "beat") "replicas" 1 "resources" .Values.beat.resources) }}
{{- end }}

{{- range $component, $part := $parts }}
{{- /* These write, read and prune ranks' logs. */}}
{{- $hasVolume := has $component (list "web" "backend" "slow") }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}{{ if ne $component "web" }}-{{ $component }}{{ end }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "rackconsole.labels" $ | nindent 4 }}
spec:
  replicas: {{ $part.replicas }}
  # SQLite takes one server, and an old version must not go on working on a migrated database.
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "rackconsole.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
  template:
    metadata:
      labels:
        {{- include "rackconsole.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $component }}
        {{- with $.Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with $.Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "rackconsole.pod" $ | nindent 6 }}
      {{- if and $isSplit $hasVolume (eq $.Values.volume.accessMode "ReadWriteOnce") }}
      # The volume can be on only one node.
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {{- include "rackconsole.selector" $ | nindent 18 }}
                matchExpressions:
                  - {key: app.kubernetes.io/component, operator: In, values: [web, backend, slow]}
      {{- end }}
      {{- if $isSplit }}
      # There is one beat, so it migrates, and the others wait for that.
      initContainers:
        {{- if eq $component "beat" }}
        - name: migrate
          command: [rackconsole, manage, migrate, --no-input]
        {{- else }}
        - name: wait-for-migrations
          command: [sh, -c, "trap 'exit 1' TERM; until rackconsole manage migrate --check; do sleep 3; done"]
        {{- end }}
          {{- include "rackconsole.console" $ | nindent 10 }}
          resources: {{- toYaml $part.resources | nindent 12 }}
      {{- end }}
      containers:
        - name: {{ $component }}
          command: {{ toJson $part.command }}
          {{- include "rackconsole.console" $ | nindent 10 }}
          resources: {{- toYaml $part.resources | nindent 12 }}
          {{- if eq $component "web" }}
          ports:
            - {name: http, containerPort: 8000}
          # `serve` migrates before it answers, which may take up to an hour here.
          startupProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 720
          livenessProbe:
            httpGet: {path: /livez, port: http}
            timeoutSeconds: 10
            failureThreshold: 12
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 10
          {{- else }}
          {{- $hasWorked := list "sh" "-c" `find "$RACKCONSOLE_ALIVE_FILE" -newermt "1 minute ago" | grep -q .` }}
          readinessProbe:
            exec: {command: {{ toJson $hasWorked }}}
            timeoutSeconds: 5
          # Ten minutes, since a restart does not help with a long task or with Redis being down.
          livenessProbe:
            exec: {command: {{ toJson $hasWorked }}}
            periodSeconds: 30
            timeoutSeconds: 5
            failureThreshold: 20
          {{- end }}
      volumes:
        - name: data
          {{- if $hasVolume }}
          persistentVolumeClaim: {claimName: {{ $.Values.volume.existingClaim | default $name | quote }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        - {name: tmp, emptyDir: {}}
        {{- with $.Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
