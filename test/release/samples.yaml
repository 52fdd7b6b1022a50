# Objects of every kind that take each branch of each validation rule. They are only validated, never stored.
apiVersion: fleetcast.io/v1alpha1
kind: MemberCluster
metadata: { name: local }
---
apiVersion: fleetcast.io/v1alpha1
kind: MemberCluster
metadata: { name: local }
spec: { values: { tier: 1 } }
---
apiVersion: fleetcast.io/v1alpha1
kind: MemberCluster
metadata: { name: sample }
spec:
  kubeconfigSecretRef: { namespace: other, name: access, key: config }
  allowedHubNamespaces: { matchExpressions: [{ key: team, operator: In, values: [a] }, { key: b, operator: Exists }] }
  suspend: true
  drain: true
---
apiVersion: fleetcast.io/v1alpha1
kind: Propagation
metadata: { name: manifests, namespace: default }
spec:
  placement:
    clusters: [{ name: paris }]
    clusterSelector:
      matchLabels: { env: prod }
      matchExpressions:
        - { key: a, operator: In, values: [x] }
        - { key: b, operator: NotIn, values: [x] }
        - { key: c, operator: Exists }
        - { key: d, operator: DoesNotExist, values: [] }
  manifests: [{ apiVersion: v1, kind: ConfigMap, metadata: { name: a }, data: { b: c } }]
  withReferences: true
  substitute: true
  restartConsumers: true
  inputs: [{ name: in_put, apiVersion: v1, kind: ConfigMap, namespace: default, objectName: a }]
  overrides:
    - { merge: {} }
    - { jsonPatch: [] }
    - {
        clusters: [{ name: paris }],
        target: { apiVersion: v1, kind: ConfigMap, name: a, namespace: default },
        merge: { data: { b: d } },
      }
    - clusterSelector: {}
      jsonPatch:
        - { op: add, path: /data/x, value: y }
        - { op: replace, path: /data, value: { x: 1 } }
        - { op: test, path: /data/x, value: 1 }
        - { op: copy, from: /data/x, path: /data/y }
        - { op: move, from: /data/x, path: /data/z }
        - { op: remove, path: /data/z }
  dependsOn: [{ name: a }, { kind: ClusterPropagation, name: b }, { kind: Propagation, namespace: default, name: c }]
  healthChecks: [{ apiVersion: v1, kind: ConfigMap, healthy: 'true', failed: 'false' }]
  feedback:
    - { name: a, target: {}, expression: object.kind }
    - { name: b, target: { kind: ConfigMap }, expression: object.kind }
  policy:
    {
      existing: Adopt,
      drift: Report,
      immutable: Recreate,
      deletion: Orphan,
      ignoreFields: [/a~1b/0],
      tolerateUnreachable: 0,
    }
  suspend: true
  rollout:
    stages:
      - { name: one, clusters: [{ name: lima }], soak: 1h30m, maxConcurrent: 1, approval: true }
      - { name: two, clusterSelector: {}, maxConcurrent: 25% }
    timeout: 10m
    onFailure: Rollback
---
apiVersion: fleetcast.io/v1alpha1
kind: Propagation
metadata: { name: no-manifests, namespace: default }
spec:
  placement: {}
  manifests: []
---
apiVersion: fleetcast.io/v1alpha1
kind: Propagation
metadata: { name: resources, namespace: default }
spec:
  placement: { clusterSelector: {} }
  policy: { tolerateUnreachable: 100% }
  resources:
    - { apiVersion: v1, kind: Secret, name: a }
    - { apiVersion: v1, kind: Secret, namespace: default, name: a, targetName: b }
    - { apiVersion: v1, kind: Secret, selector: { matchExpressions: [{ key: a, operator: Exists }] } }
---
apiVersion: fleetcast.io/v1alpha1
kind: Propagation
metadata: { name: folder, namespace: default }
spec:
  placement: { clusterSelector: {} }
  source: { kind: GitRepository, namespace: default, name: a, path: deploy }
---
apiVersion: fleetcast.io/v1alpha1
kind: Propagation
metadata: { name: plain-chart, namespace: default }
spec:
  placement: { clusterSelector: {} }
  source: { kind: HelmChart, name: a }
---
apiVersion: fleetcast.io/v1alpha1
kind: Propagation
metadata: { name: chart, namespace: default }
spec:
  placement: { clusterSelector: {} }
  source: { kind: HelmChart, name: a, releaseName: b, values: { c: [1] }, hooks: Skip }
---
apiVersion: fleetcast.io/v1alpha1
kind: Propagation
metadata: { name: flux, namespace: default }
spec:
  placement: { clusterSelector: {} }
  source: { apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, name: a, path: b }
---
apiVersion: fleetcast.io/v1alpha1
kind: ClusterPropagation
metadata: { name: manifests }
spec:
  placement:
    clusters: [{ name: paris }]
    clusterSelector:
      matchLabels: { env: prod }
      matchExpressions:
        - { key: a, operator: In, values: [x] }
        - { key: b, operator: NotIn, values: [x] }
        - { key: c, operator: Exists }
        - { key: d, operator: DoesNotExist, values: [] }
  manifests: [{ apiVersion: v1, kind: ConfigMap, metadata: { name: a }, data: { b: c } }]
  withReferences: true
  substitute: true
  restartConsumers: true
  inputs: [{ name: in_put, apiVersion: v1, kind: ConfigMap, namespace: default, objectName: a }]
  overrides:
    - { merge: {} }
    - { jsonPatch: [] }
    - {
        clusters: [{ name: paris }],
        target: { apiVersion: v1, kind: ConfigMap, name: a, namespace: default },
        merge: { data: { b: d } },
      }
    - clusterSelector: {}
      jsonPatch:
        - { op: add, path: /data/x, value: y }
        - { op: replace, path: /data, value: { x: 1 } }
        - { op: test, path: /data/x, value: 1 }
        - { op: copy, from: /data/x, path: /data/y }
        - { op: move, from: /data/x, path: /data/z }
        - { op: remove, path: /data/z }
  dependsOn: [{ name: a }, { kind: ClusterPropagation, name: b }, { kind: Propagation, namespace: default, name: c }]
  healthChecks: [{ apiVersion: v1, kind: ConfigMap, healthy: 'true', failed: 'false' }]
  feedback:
    - { name: a, target: {}, expression: object.kind }
    - { name: b, target: { kind: ConfigMap }, expression: object.kind }
  policy:
    {
      existing: Adopt,
      drift: Report,
      immutable: Recreate,
      deletion: Orphan,
      ignoreFields: [/a~1b/0],
      tolerateUnreachable: 0,
    }
  suspend: true
  rollout:
    stages:
      - { name: one, clusters: [{ name: lima }], soak: 1h30m, maxConcurrent: 1, approval: true }
      - { name: two, clusterSelector: {}, maxConcurrent: 25% }
    timeout: 10m
    onFailure: Rollback
---
apiVersion: fleetcast.io/v1alpha1
kind: ClusterPropagation
metadata: { name: no-manifests }
spec:
  placement: {}
  manifests: []
---
apiVersion: fleetcast.io/v1alpha1
kind: ClusterPropagation
metadata: { name: resources }
spec:
  placement: { clusterSelector: {} }
  policy: { tolerateUnreachable: 100% }
  resources:
    - { apiVersion: v1, kind: Secret, name: a }
    - { apiVersion: v1, kind: Secret, namespace: default, name: a, targetName: b }
    - { apiVersion: v1, kind: Secret, selector: { matchExpressions: [{ key: a, operator: Exists }] } }
---
apiVersion: fleetcast.io/v1alpha1
kind: ClusterPropagation
metadata: { name: folder }
spec:
  placement: { clusterSelector: {} }
  source: { kind: GitRepository, namespace: default, name: a, path: deploy }
---
apiVersion: fleetcast.io/v1alpha1
kind: ClusterPropagation
metadata: { name: plain-chart }
spec:
  placement: { clusterSelector: {} }
  source: { kind: HelmChart, name: a }
---
apiVersion: fleetcast.io/v1alpha1
kind: ClusterPropagation
metadata: { name: chart }
spec:
  placement: { clusterSelector: {} }
  source: { kind: HelmChart, name: a, releaseName: b, values: { c: [1] }, hooks: Skip }
---
apiVersion: fleetcast.io/v1alpha1
kind: ClusterPropagation
metadata: { name: flux }
spec:
  placement: { clusterSelector: {} }
  source: { apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, name: a, path: b }
---
apiVersion: fleetcast.io/v1alpha1
kind: ClusterPropagation
metadata: { name: target }
spec:
  placement: { clusterSelector: {} }
  targetNamespace: a
  manifests: []
---
apiVersion: fleetcast.io/v1alpha1
kind: ClusterPropagation
metadata: { name: fan-out }
spec:
  placement: { namespaces: [a], namespaceSelector: { matchLabels: { b: c } } }
  manifests: []
---
apiVersion: clusters.verrazzano.io/v1alpha1
kind: MultiClusterSecret
metadata: { name: sample, namespace: default }
spec:
  placement: { clusterSelector: {} }
  template: { type: Opaque, data: { a: Yg== }, stringData: { c: d }, metadata: { labels: { e: f } } }
  policy: { tolerateUnreachable: 10% }
  rollout: { stages: [{ name: one, maxConcurrent: 1 }, { name: two, maxConcurrent: 25% }] }
---
apiVersion: clusters.verrazzano.io/v1alpha1
kind: MultiClusterConfigMap
metadata: { name: sample, namespace: default }
spec:
  placement: { clusterSelector: {} }
  template: { data: { a: b }, binaryData: { c: ZA== }, immutable: true }
  policy: { tolerateUnreachable: 10% }
  rollout: { stages: [{ name: one, maxConcurrent: 1 }, { name: two, maxConcurrent: 25% }] }
---
apiVersion: clusters.verrazzano.io/v1alpha1
kind: MultiClusterComponent
metadata: { name: sample, namespace: default }
spec:
  placement: { clusterSelector: {} }
  template: { spec: { workload: { apiVersion: v1, kind: ConfigMap } } }
  policy: { tolerateUnreachable: 10% }
  rollout: { stages: [{ name: one, maxConcurrent: 1 }, { name: two, maxConcurrent: 25% }] }
---
apiVersion: clusters.verrazzano.io/v1alpha1
kind: MultiClusterApplicationConfiguration
metadata: { name: sample, namespace: default }
spec:
  placement: { clusterSelector: {} }
  template: { spec: { components: [{ componentName: a, traits: [] }] } }
  policy: { tolerateUnreachable: 10% }
  rollout: { stages: [{ name: one, maxConcurrent: 1 }, { name: two, maxConcurrent: 25% }] }
---
apiVersion: clusters.verrazzano.io/v1alpha1
kind: VerrazzanoProject
metadata: { name: sample, namespace: default }
spec:
  placement: { clusterSelector: {} }
  template: { namespaces: [{ metadata: { name: a } }], security: { projectAdminSubjects: [{ kind: User, name: b }] } }
  policy: { tolerateUnreachable: 10% }
  rollout: { stages: [{ name: one, maxConcurrent: 1 }, { name: two, maxConcurrent: 25% }] }
---
apiVersion: source.fluxcd.io/v1alpha1
kind: GitRepository
metadata: { name: sample, namespace: default }
spec:
  url: https://git.example.com/a
  interval: 1m
  ref: { branch: main }
  secretRef: { name: a }
---
apiVersion: source.fluxcd.io/v1alpha1
kind: HelmRepository
metadata: { name: sample, namespace: default }
spec:
  url: https://charts.example.com
  interval: 1m
  secretRef: { name: a }
---
apiVersion: source.fluxcd.io/v1alpha1
kind: HelmChart
metadata: { name: sample, namespace: default }
spec:
  name: a
  version: ^1.2
  helmRepositoryRef: { name: b }
  interval: 1m
