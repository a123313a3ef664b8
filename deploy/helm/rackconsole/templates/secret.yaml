{{- if not .Values.secretKey.secret }}
{{- $kept := lookup "v1" "Secret" .Release.Namespace (include "rackconsole.name" .) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "rackconsole.metadata" . | nindent 2 }}
  annotations:
    # Running ranks' tokens are signed with it, and they outlive the release.
    helm.sh/resource-policy: keep
data:
  secret-key: {{ dig "data" "secret-key" (randAlphaNum 64 | b64enc) $kept | quote }}
{{- end }}
