{{/* The console's variables. An empty one is left out. */}}
{{- define "rackconsole.env" -}}
{{- $name := include "rackconsole.name" . }}
{{- $inNamespace := printf "%s.%s" $name .Release.Namespace }}
{{- /* Prometheus calls the pod by its address. */}}
{{- $hosts := list "$(POD_IP)" $name $inNamespace (print $inNamespace ".svc") (print $inNamespace ".svc.cluster.local") }}
{{- $hosts = concat $hosts (list .Values.ingress.host .Values.env.RACKCONSOLE_ALLOWED_HOSTS) | compact }}
{{- $settings := dict
  "HOME" "/tmp"
  "RACKCONSOLE_DATA_DIR" "/data"
  "RACKCONSOLE_BACKEND" "kubernetes"
  "RACKCONSOLE_MODE" (.Values.manage.enabled | ternary "manage" "observe")
  "RACKCONSOLE_POOL" .Values.pool
  "RACKCONSOLE_URL" (include "rackconsole.url" .)
  "RACKCONSOLE_ALLOWED_HOSTS" (join "," $hosts)
  "RACKCONSOLE_ALIVE_FILE" (.Values.redis.secret | empty | ternary "" "/tmp/alive")
}}
{{- $secrets := dict
  "RACKCONSOLE_SECRET_KEY" (.Values.secretKey.secret | empty | ternary (dict "secret" $name "key" "secret-key") .Values.secretKey)
  "DATABASE_URL" .Values.postgresql
  "CELERY_BROKER_URL" .Values.redis
}}
{{- with .Values.oidc }}
{{- if .issuer }}
{{- $settings = merge $settings (dict
  "RACKCONSOLE_OIDC_ISSUER" .issuer
  "RACKCONSOLE_OIDC_CLIENT_ID" .clientId
  "RACKCONSOLE_OIDC_SCOPES" (join " " .scopes)
  "RACKCONSOLE_OIDC_GROUPS_CLAIM" .groupsClaim
  "RACKCONSOLE_OIDC_ROLES" (include "rackconsole.pairs" .roles)
  "RACKCONSOLE_OIDC_TEAMS" (include "rackconsole.pairs" .teams)
  "RACKCONSOLE_OIDC_DEFAULT_ROLE" .defaultRole
  "RACKCONSOLE_OIDC_ACCESS_HOURS" .accessHours
  "RACKCONSOLE_OIDC_PASSWORDS" (toString .passwords)
) }}
{{- $_ := set $secrets "RACKCONSOLE_OIDC_CLIENT_SECRET" .clientSecret }}
{{- end }}
{{- end -}}
- name: POD_IP
  valueFrom: {fieldRef: {fieldPath: status.podIP}}
{{- range $variable, $value := merge $settings .Values.env (dict "RACKCONSOLE_LOG_FORMAT" "json") }}
{{- if $value }}
- {name: {{ quote $variable }}, value: {{ quote $value }}}
{{- end }}
{{- end }}
{{- range $variable, $source := $secrets }}
{{- if $source.secret }}
- name: {{ $variable }}
  valueFrom: {secretKeyRef: {name: {{ quote $source.secret }}, key: {{ quote $source.key }}}}
{{- end }}
{{- end }}
{{- end }}

{{/* A map as key=value,key=value. */}}
{{- define "rackconsole.pairs" -}}
{{- $pairs := list }}
{{- range $key, $value := . }}{{ $pairs = append $pairs (printf "%s=%s" $key $value) }}{{ end }}
{{- join "," $pairs }}
{{- end }}
