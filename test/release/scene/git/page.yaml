apiVersion: v1
kind: ConfigMap
metadata: { name: page }
data: { title: Welcome }
