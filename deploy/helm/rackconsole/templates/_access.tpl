{{/*
The roles, bindings and policies of one file of deploy/kubernetes, renamed and given to another account.
It takes `root`, `file`, the `prefix` of their names and the `account`, and perhaps a `namespace` and `annotations`.
*/}}
{{- define "rackconsole.access" -}}
{{- range $text := .root.Files.Get (print "files/" .file) | splitList "\n---\n" }}
{{- $object := fromYaml $text }}
{{- if not (has $object.kind (list "Namespace" "ServiceAccount")) }}
{{- $metadata := $object.metadata }}
{{- /* A binding has the name of what it binds. */}}
{{- $name := trimPrefix "rackconsole" $metadata.name | print $.prefix }}
{{- $_ := set $metadata "name" $name }}
{{- $_ = set $metadata "labels" (include "rackconsole.labels" $.root | fromYaml) }}
{{- with $.namespace }}{{ $_ = set $metadata "namespace" . }}{{ end }}
{{- with $.annotations }}{{ $_ = set $metadata "annotations" . }}{{ end }}
{{- if $object.roleRef }}
{{- $_ = set $object.roleRef "name" $name }}
{{- $_ = set $object "subjects" (list (dict "kind" "ServiceAccount" "name" $.account "namespace" $.root.Release.Namespace)) }}
{{- else if eq $object.kind "MutatingAdmissionPolicyBinding" }}
{{- $_ = set $object.spec "policyName" $name }}
{{- end }}
{{- if $.root.Capabilities.APIVersions.Has (print "admissionregistration.k8s.io/v1/" $object.kind) }}
{{- $_ = set $object "apiVersion" "admissionregistration.k8s.io/v1" }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
{{- end }}
