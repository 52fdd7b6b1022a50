# A workload that Fleetcast did not deliver, and that uses a Secret that it did.
apiVersion: apps/v1
kind: Deployment
metadata: { name: billing, namespace: default }
spec:
  selector: { matchLabels: { app: billing } }
  template:
    metadata: { labels: { app: billing } }
    spec:
      containers: [{ name: main, image: 'billing:1', envFrom: [{ secretRef: { name: db } }] }]
