# Runs the orchestrator in the namespace that `torpor kubernetes manifest` makes.
# Put your own image below. Its home is the claim home-torpor-0, which outlives the StatefulSet.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: torpor
spec:
  replicas: 1
  serviceName: torpor
  selector:
    matchLabels: {app.kubernetes.io/name: torpor}
  template:
    metadata:
      labels: {app.kubernetes.io/name: torpor}
    spec:
      serviceAccountName: torpor
      enableServiceLinks: false
      terminationGracePeriodSeconds: 90  # More than orchestrator.stop_seconds.
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch  # Or each start would let the group read the secrets.
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: torpor
          image: registry.example.com/torpor:1
          envFrom:
            - secretRef: {name: torpor}  # ANTHROPIC_API_KEY
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/torpor}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: home
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
# No pod may call the orchestrator. `kubectl exec` and `kubectl port-forward` still work.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: torpor-orchestrator
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: torpor}
  policyTypes: [Ingress]
