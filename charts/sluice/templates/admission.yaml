{{- if .Values.admissionPolicy.enabled }}
{{- $name := include "sluice.name" . }}
{{- /* Policies have no namespace, and two releases of one name may serve different ones. */}}
{{- $scope := ternary "" (printf "-%s" .Release.Namespace) (empty .Values.watchNamespaces) }}
{{- /* A star stands only for the characters of a name, since others, such as a backslash, can end the host. */}}
{{- $allowed := list }}
{{- range .Values.admissionPolicy.allowedEndpoints }}
{{- $allowed = append $allowed (trimSuffix "/" . | regexQuoteMeta | replace "\\*" "[-\\w.]*") }}
{{- end }}
{{- /* One request may make some 25 calls of the authorizer. */}}
{{- $most := dict "secrets" 12 "configMaps" 4 }}
{{- /*
Without these fields a worker acts as its pod, or as its node where pods have no identity. An S3Sink would show that
identity to any address, or assume roles with it, and a source would send what it can read to any Iggy.
*/}}
{{- $ownKey := dict "S3Sink" "s3.credentialsSecretRef" "BigQuerySource" "bigquery.credentials" }}
{{- /* The addresses that a spec uses without giving them. */}}
{{- $implied := dict "S3Sink" " + (has(object.spec.s3.endpoint) ? [] : ['https://s3.' + object.spec.s3.region + '.amazonaws.com']) + (!has(object.spec.s3.assumeRole) || has(object.spec.s3.assumeRole.endpoint) ? [] : ['https://sts.' + object.spec.s3.region + '.amazonaws.com'])" }}

{{- range $kind := .Files.Get "files/references.json" | fromJsonArray }}
{{- $policy := dict "root" $ "suffix" (printf "%s%s" $kind.plural $scope) "namespace" false }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "sluice.metadata" $policy }}
spec:
  failurePolicy: Fail
  matchConstraints:
    {{- with $.Values.watchNamespaces }}
    namespaceSelector:
      matchExpressions:
        - { key: kubernetes.io/metadata.name, operator: In, values: {{ uniq . | toJson }} }
    {{- end }}
    resourceRules:
      - apiGroups: [sluice.dev]
        apiVersions: ['*']
        operations: [CREATE, UPDATE]
        resources: [{{ $kind.plural }}]
  matchConditions:
    - name: spec-changes
      expression: oldObject == null || object.spec != oldObject.spec
  variables:
    - name: trusted
      expression: authorizer.group('apps').resource('deployments').namespace(request.namespace).check('create').allowed()
    {{- range $list, $count := $most }}
    - name: {{ $list }}0
      expression: {{ get $kind $list | quote }}
    {{- range until $count }}
    - name: {{ $list }}{{ add1 . }}
      expression: variables.{{ $list }}{{ . }}.filter(name, name != variables.{{ $list }}{{ . }}[0])
    {{- end }}
    {{- end }}
  validations:
    {{- range $list, $count := $most }}
    {{- $type := trimSuffix "s" $list | title }}
    {{- range until $count }}
    - expression: >-
        variables.trusted || size(variables.{{ $list }}{{ . }}) == 0 ||
        authorizer.group('').resource('{{ lower $list }}').namespace(request.namespace).name(variables.{{ $list }}{{ . }}[0]).check('get').allowed()
      messageExpression: >-
        'The workers would read {{ $type }} ' + variables.{{ $list }}{{ . }}[0] + ', so you need the right to get it.'
      reason: Forbidden
    {{- end }}
    - expression: variables.trusted || size(variables.{{ $list }}{{ $count }}) == 0
      message: Only those who may create Deployments in this namespace may name more than {{ $count }} {{ $type }}s.
      reason: Forbidden
    {{- end }}
    {{- range list "serviceAccountName" "serviceAccountAnnotations" "pod.priorityClassName" "pod.tolerations" "pod.labels" "pod.annotations" }}
    - expression: variables.trusted || !has(object.spec.{{ . }})
      message: Only those who may create Deployments in this namespace may write a spec that has {{ . }}.
      reason: Forbidden
    {{- end }}
    {{- with get $ownKey $kind.kind }}
    - expression: >-
        variables.trusted || has(object.spec.{{ . }}) ||
        authorizer.group('').resource('serviceaccounts').namespace(request.namespace).name('{{ lower $kind.kind }}-' + object.metadata.name).check('impersonate').allowed()
      messageExpression: >-
        'Without {{ . }} the workers would use the cloud identity of their pod, so you need the right to impersonate ServiceAccount {{ lower $kind.kind }}-' + object.metadata.name + '.'
      reason: Forbidden
    {{- end }}
    {{- with $allowed }}
    - expression: {{ printf "(%s%s).all(address, address.matches(%s))" $kind.addresses (get $implied $kind.kind) (join "|" . | printf "^(%s)(/([^.%%]|[.][^.%%])*)?$" | toJson) | quote }}
      message: {{ printf "The spec uses an address that the chart's admissionPolicy.allowedEndpoints does not list: %s." (join ", " $.Values.admissionPolicy.allowedEndpoints) | quote }}
      reason: Forbidden
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "sluice.metadata" $policy }}
spec:
  policyName: {{ $name }}-{{ $policy.suffix }}
  validationActions: [Deny]

{{- if $.Values.watchNamespaces }}
{{- $keeper := dict "root" $ "suffix" (printf "%s%s-rights" $kind.plural $scope) "namespace" false }}
---
# A namespace that is being deleted would otherwise take the operator's rights before it has removed its finalizers.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "sluice.metadata" $keeper }}
spec:
  failurePolicy: Ignore
  paramKind: { apiVersion: sluice.dev/v1alpha1, kind: {{ $kind.kind }} }
  matchConstraints:
    resourceRules:
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: [v1]
        operations: [DELETE]
        resources: [roles, rolebindings]
  matchConditions:
    - name: of-the-operator
      expression: oldObject.metadata.name == '{{ $name }}-operator'
  validations:
    - expression: >-
        namespaceObject.status.phase != 'Terminating' || !has(params.metadata.finalizers) ||
        !('sluice.dev/delete-offsets' in params.metadata.finalizers)
      message: The operator needs this until it has removed its finalizers.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "sluice.metadata" $keeper }}
spec:
  policyName: {{ $name }}-{{ $keeper.suffix }}
  paramRef: { selector: {}, parameterNotFoundAction: Allow }
  validationActions: [Deny]
{{- end }}
{{- end }}
{{- end }}
