apiVersion: v1
kind: Secret
metadata:
  name: store
stringData:
  password: '{{ randAlphaNum 16 }}'
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: store
  annotations:
data:
  greeting: '{{ .Values.greeting }}'
---
apiVersion: store.example.com/v1
kind: Shelf
metadata:
  name: store
spec:
  items: []
  sizes: {}
  note: ''
  owner: null
