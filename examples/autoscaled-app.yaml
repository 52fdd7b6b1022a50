# The Deployment starts with two replicas, and the autoscaler owns that number from then on.
# Staging members get no PodDisruptionBudget.
apiVersion: fleetcast.io/v1alpha1
kind: Propagation
metadata:
  name: storefront
spec:
  placement:
    clusterSelector: {}
  policy:
    ignoreDifferences:
      - target: { kind: Deployment, name: storefront }
        jsonPointers: [/spec/replicas]
  overrides:
    - clusterSelector: { matchLabels: { env: staging } }
      target: { kind: PodDisruptionBudget }
      remove: true
  manifests:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: { name: storefront }
      spec:
        replicas: 2
        selector: { matchLabels: { app: storefront } }
        template:
          metadata: { labels: { app: storefront } }
          spec:
            containers:
              - name: storefront
                image: nginx:1.29
                resources: { requests: { cpu: 100m } }
    - apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: { name: storefront }
      spec:
        scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: storefront }
        minReplicas: 3
        maxReplicas: 10
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: { name: storefront }
      spec:
        maxUnavailable: 1
        selector: { matchLabels: { app: storefront } }
