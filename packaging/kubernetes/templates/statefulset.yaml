{{- if and (not .Values.security.privileged) (semverCompare "<1.33.0-0" .Capabilities.KubeVersion.Version) }}
{{- fail "pods get user namespaces from Kubernetes 1.33 on; upgrade the cluster, or set security.privileged=true" }}
{{- end }}
{{- $service := printf "%s.%s.svc" .Release.Name .Release.Namespace }}
{{- $secondsToLeaveService := 5 }}
{{- $secondsToPause := 30 }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "labels" . | nindent 4 }}
spec:
  # The autoscaler owns `replicas`. If it were set here, each upgrade would remove the pods that have been added.
  serviceName: {{ .Release.Name }}-peers
  podManagementPolicy: Parallel
  minReadySeconds: {{ int .Values.minReadySeconds }}
  selector:
    matchLabels: {{- include "selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "labels" . | nindent 8 }}
      annotations:
        # A server reads its policies once, so a change to them must replace the pods.
        checksum/templates: {{ toJson .Values.templates | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      {{- include "pod" . | nindent 6 }}
      hostUsers: {{ .Values.security.privileged }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        # Otherwise the kubelet would change the mode of every sandbox's files at each start.
        fsGroupChangePolicy: OnRootMismatch
      terminationGracePeriodSeconds: {{ add $secondsToLeaveService .Values.drainSeconds $secondsToPause }}
      affinity: {{ toJson .Values.affinity }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "selector" . | nindent 14 }}
      initContainers:
        # A pod that cannot build the jail never becomes ready, and its status names the setting that is missing.
        - name: doctor
          command: [sh, -ec]
          args:
            # For fsGroup, the kubelet gives a volume's folders the set-group-ID bit, which new folders inherit. It
            # is cleared so that a sandbox's folders have the same modes as on any other server.
            - |
              state=$XDG_STATE_HOME/shell-execute
              mkdir -p "$state/server"
              if [ -g "$state" ]; then chmod -R g-s "$state"; fi
              chmod 700 "$state" "$state/server"
              exec shell-execute doctor
          {{- include "container" . | nindent 10 }}
      containers:
        - name: server
          {{- include "container" . | nindent 10 }}
          args:
            - serve
            - --listen=0.0.0.0:7465
            - --behind-proxy
            - --node=$(POD_INDEX)
            - --peer={{ .Release.Name }}-peers.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}.:7465
            - --host={{ .Release.Name }}
            - --host={{ .Release.Name }}.{{ .Release.Namespace }}
            - --host={{ $service }}
            - --host={{ $service }}.{{ .Values.clusterDomain }}
            {{- range .Values.hosts }}
            - {{ printf "--host=%s" . | quote }}
            {{- end }}
            {{- with .Values.sandboxDomain }}
            - {{ printf "--sandbox-domain=%s" . | quote }}
            {{- end }}
            - --drain-timeout={{ int .Values.drainSeconds }}
            - --max-sandboxes={{ int .Values.maxSandboxes }}
            - --max-disk={{ .Values.maxDisk }}
            {{- range $name, $template := .Values.templates }}
            - --template={{ $name }}={{ $template.preset | default (printf "/etc/shell-execute/templates/%s.toml" $name) }}
            {{- end }}
            {{- if not .Values.askForApproval }}
            - --yes
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_INDEX
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}}
            {{- range list "api" "console" "sender" "metrics" }}
            - name: SHELL_EXECUTE_{{ upper . }}_KEY
              valueFrom: {secretKeyRef: {name: {{ include "keysSecret" $ | quote }}, key: {{ . }}}}
            {{- end }}
            {{- with .Values.env }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            - {name: http, containerPort: 7465}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 600
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          # A restart ends every command in the pod, so a server that is only busy gets a minute.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          lifecycle:
            # The Service goes on sending connections for a moment after the pod is told to stop.
            preStop: {sleep: {seconds: {{ $secondsToLeaveService }}}}
      volumes:
        - {name: policies, configMap: {name: {{ .Release.Name }}-templates}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ .Values.storage.size | quote }}}}
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
