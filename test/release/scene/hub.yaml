# What users have written on the hub. scene.ts then takes some of it further.

# Manifests with empty values and nulls, as charts and generators write them.
apiVersion: fleetcast.io/v1alpha1
kind: ClusterPropagation
metadata: { name: awkward }
spec:
  placement: { clusters: [{ name: paris }] }
  targetNamespace: awkward
  manifests:
    - apiVersion: v1
      kind: Namespace
      metadata: { name: awkward, labels: {} }
      spec: {}
    - apiVersion: v1
      kind: ConfigMap
      metadata: { name: empty, annotations: {} }
      data: {}
    - apiVersion: v1
      kind: Secret
      metadata: { name: placeholder }
      type: kubernetes.io/tls
      data: { tls.crt: '', tls.key: '' }
    - apiVersion: v1
      kind: ServiceAccount
      metadata: { name: puller }
      imagePullSecrets: [{ name: registry }]
      secrets: []
    - apiVersion: v1
      kind: Service
      metadata: { name: empties }
      spec:
        clusterIP: ''
        externalIPs: []
        selector: { app: empties }
        ports: [{ port: 80, nodePort: null }]
    - apiVersion: apps/v1
      kind: Deployment
      metadata: { name: empties, creationTimestamp: null }
      spec:
        strategy: {}
        selector: { matchLabels: { app: empties } }
        template:
          metadata: { labels: { app: empties }, annotations: {}, creationTimestamp: null }
          spec:
            nodeSelector: {}
            tolerations: []
            securityContext: {}
            affinity: null
            volumes: [{ name: scratch, emptyDir: {} }]
            containers:
              - name: main
                image: empties:1
                args: []
                env: [{ name: BLANK, value: '' }]
                resources: { limits: null, requests: { cpu: '0.5' } }
                volumeMounts: null
      status: {}
    - apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata: { name: closed }
      spec: { podSelector: {}, policyTypes: [Ingress, Egress], ingress: [], egress: [{}] }
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: { name: readers-of-pods, labels: { example.com/aggregate-to-readers: 'true' } }
      rules: [{ apiGroups: [''], resources: [pods], verbs: [get] }]
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: { name: readers }
      aggregationRule:
        clusterRoleSelectors: [{ matchLabels: { example.com/aggregate-to-readers: 'true' } }]
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: { name: writers }
      aggregationRule:
        clusterRoleSelectors: [{ matchLabels: { example.com/aggregate-to-writers: 'true' } }]
      rules: []
    - apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata: { name: awkward }
      webhooks:
        - name: check.example.com
          admissionReviewVersions: [v1]
          sideEffects: None
          clientConfig: { caBundle: '', service: { namespace: awkward, name: empties } }
          namespaceSelector: {}
          rules: []
---
apiVersion: fleetcast.io/v1alpha1
kind: Propagation
metadata: { name: jobs, namespace: default }
spec:
  placement: { clusters: [{ name: paris }] }
  manifests:
    - apiVersion: batch/v1
      kind: Job
      metadata: { name: once }
      spec:
        template:
          spec: { restartPolicy: Never, containers: [{ name: main, image: 'job:1' }] }
    - apiVersion: batch/v1
      kind: Job
      metadata: { name: expiring }
      spec:
        ttlSecondsAfterFinished: 3600
        template:
          spec: { restartPolicy: Never, containers: [{ name: main, image: 'job:1' }] }
---
# Someone scales the copy afterwards.
apiVersion: fleetcast.io/v1alpha1
kind: Propagation
metadata: { name: scaled, namespace: default }
spec:
  placement: { clusters: [{ name: paris }] }
  policy: { ignoreFields: [/spec/replicas] }
  manifests:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: { name: scaled }
      spec:
        replicas: 1
        selector: { matchLabels: { app: scaled } }
        template:
          metadata: { labels: { app: scaled } }
          spec: { containers: [{ name: main, image: 'scaled:1' }] }
---
# Hub objects, with what the hub's API server and controllers add to them.
apiVersion: v1
kind: ConfigMap
metadata: { name: api-settings, namespace: default }
data: { mode: fast }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: api, namespace: default }
spec:
  selector: { matchLabels: { app: api } }
  template:
    metadata: { labels: { app: api } }
    spec:
      containers:
        - name: main
          image: api:1
          ports: [{ containerPort: 8080 }]
          envFrom: [{ configMapRef: { name: api-settings } }]
---
apiVersion: v1
kind: Service
metadata: { name: api, namespace: default }
spec:
  selector: { app: api }
  ports: [{ port: 80, targetPort: 8080 }]
---
apiVersion: fleetcast.io/v1alpha1
kind: Propagation
metadata: { name: from-hub, namespace: default }
spec:
  placement: { clusters: [{ name: paris }] }
  withReferences: true
  resources:
    - { apiVersion: apps/v1, kind: Deployment, name: api }
    - { apiVersion: v1, kind: Service, name: api }
---
apiVersion: source.fluxcd.io/v1alpha1
kind: HelmRepository
metadata: { name: charts, namespace: default }
spec: { url: $CHARTS_URL, interval: 1h }
---
apiVersion: source.fluxcd.io/v1alpha1
kind: HelmChart
metadata: { name: store, namespace: default }
spec: { name: store, helmRepositoryRef: { name: charts }, interval: 1h }
---
apiVersion: fleetcast.io/v1alpha1
kind: ClusterPropagation
metadata: { name: store }
spec:
  placement: { clusters: [{ name: lima }] }
  targetNamespace: store
  source: { kind: HelmChart, namespace: default, name: store, hooks: Apply }
---
apiVersion: source.fluxcd.io/v1alpha1
kind: GitRepository
metadata: { name: site, namespace: default }
spec: { url: $GIT_URL, ref: { branch: master }, interval: 1h }
---
apiVersion: fleetcast.io/v1alpha1
kind: Propagation
metadata: { name: site, namespace: default }
spec:
  placement: { clusters: [{ name: lima }] }
  source: { kind: GitRepository, name: site }
  rollout: { stages: [{ name: all, clusterSelector: {} }] }
---
# Changed once, which restarts the workload in lima.yaml.
apiVersion: clusters.verrazzano.io/v1alpha1
kind: MultiClusterSecret
metadata: { name: db, namespace: default }
spec:
  placement: { clusters: [{ name: lima }] }
  restartConsumers: true
  template: { stringData: { password: first } }
---
apiVersion: clusters.verrazzano.io/v1alpha1
kind: VerrazzanoProject
metadata: { name: team, namespace: verrazzano-mc }
spec:
  placement: { clusters: [{ name: lima }] }
  template:
    namespaces: [{ metadata: { name: team } }]
---
# Goes through two whole revisions, and stops in the third, before the approval.
apiVersion: fleetcast.io/v1alpha1
kind: Propagation
metadata: { name: web, namespace: default }
spec:
  placement: { clusters: [{ name: lima }, { name: paris }] }
  rollout:
    stages:
      - { name: canary, clusters: [{ name: lima }] }
      - { name: prod, clusters: [{ name: paris }], approval: true }
  manifests:
    - { apiVersion: v1, kind: ConfigMap, metadata: { name: web }, data: { version: '1' } }
---
# Loses all but its first manifest, which the brake holds.
apiVersion: fleetcast.io/v1alpha1
kind: Propagation
metadata: { name: flags, namespace: default }
spec:
  placement: { clusters: [{ name: paris }] }
  manifests:
    - { apiVersion: v1, kind: ConfigMap, metadata: { name: flag-a } }
    - { apiVersion: v1, kind: ConfigMap, metadata: { name: flag-b } }
    - { apiVersion: v1, kind: ConfigMap, metadata: { name: flag-c } }
    - { apiVersion: v1, kind: ConfigMap, metadata: { name: flag-d } }
---
# Deleted while tokyo is suspended, so the cluster's record owes the deletion.
apiVersion: clusters.verrazzano.io/v1alpha1
kind: MultiClusterConfigMap
metadata: { name: farewell, namespace: default }
spec:
  placement: { clusters: [{ name: tokyo }] }
  template: { data: { text: goodbye } }
