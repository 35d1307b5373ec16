---
apiVersion: v1
kind: ConfigMap
metadata:
  name: from-file
  labels: {tier: web}
data:
  letter: y
  power: 1e3
  twice: first
  twice: second
  80: port
---
# Nothing here.
---
kind: ServiceAccount
metadata: {name: from-file}
automountServiceAccountToken: no
