apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  host: {{ quote .Values.host }}
  logLevel: {{ quote .Values.logLevel }}
