apiVersion: v1
kind: ConfigMap
metadata:
  name: pando-config
  namespace: pando-system
data:
  config.yaml: |
    # Nothing is set, so the defaults apply. The operator reloads this file when it changes.
---
apiVersion: v1
kind: Service
metadata:
  name: pando-webhooks
  namespace: pando-system
spec:
  selector:
    app.kubernetes.io/name: pando-operator
  ports:
  - {name: https, port: 443, targetPort: webhooks}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: pando-operator
  namespace: pando-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: pando-operator
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pando-operator
  namespace: pando-system
  labels:
    app.kubernetes.io/name: pando-operator
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: pando-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pando-operator
    spec:
      serviceAccountName: pando-operator
      automountServiceAccountToken: false
      # The user is the image's, or the one that the cluster assigns, as OpenShift does.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      # With one worker and nowhere else to run, the budget would block that worker's drain.
      tolerations:
      - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: pando-operator
      containers:
      - name: operator
        image: ghcr.io/pando-k8s/pando:latest
        imagePullPolicy: IfNotPresent
        args:
        - operator
        - --config-file=/etc/pando/config.yaml
        - --controllers=tenants
        ports:
        - {name: webhooks, containerPort: 9443}
        - {name: metrics, containerPort: 8080}
        - {name: probes, containerPort: 8081}
        livenessProbe:
          httpGet: {path: /healthz, port: probes}
          initialDelaySeconds: 10
          timeoutSeconds: 5
        # Only the webhooks: listing SubNamespaces may itself need their conversion.
        readinessProbe:
          httpGet: {path: /readyz/webhooks, port: probes}
          periodSeconds: 3
          timeoutSeconds: 3
        # Keep answering until the API servers have stopped calling this pod.
        lifecycle:
          preStop:
            sleep: {seconds: 3}
        resources:
          requests: {cpu: 50m, memory: 128Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - {name: config, mountPath: /etc/pando, readOnly: true}
        - {name: downloads, mountPath: /tmp}
        - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
      volumes:
      - name: config
        configMap: {name: pando-config}
      - name: downloads
        emptyDir: {sizeLimit: 1Gi}
      - name: token
        projected:
          sources:
          - serviceAccountToken: {path: token, expirationSeconds: 3600}
          - configMap:
              name: kube-root-ca.crt
              items:
              - {key: ca.crt, path: ca.crt}
          - downwardAPI:
              items:
              - path: namespace
                fieldRef: {fieldPath: metadata.namespace}
