---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: memberclusters.fleetcast.io
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: fleetcast.io
  scope: Cluster
  names:
    kind: MemberCluster
    listKind: MemberClusterList
    plural: memberclusters
    singular: membercluster
    shortNames:
      - member
      - members
    categories:
      - fleetcast
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Version
          type: string
          jsonPath: .status.kubernetesVersion
        - name: Strays
          type: integer
          jsonPath: .status.strays
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          description: A cluster that Fleetcast delivers to.
          type: object
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              properties:
                kubeconfigSecretRef:
                  description: The hub Secret with the kubeconfig of this member. Every member but local needs one.
                  type: object
                  properties:
                    namespace:
                      description: "Namespace of the Secret. Default: Fleetcast's own."
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    name:
                      type: string
                      minLength: 1
                      maxLength: 253
                      description: Name of the Secret.
                    key:
                      description: "Key that holds the kubeconfig. Default: value."
                      type: string
                      minLength: 1
                      maxLength: 253
                  required:
                    - name
                allowedHubNamespaces:
                  description: "Hub namespaces whose objects may be placed here. Absent: every namespace."
                  type: object
                  properties:
                    matchLabels:
                      description: Labels that must all be present with these values.
                      type: object
                      additionalProperties:
                        type: string
                    matchExpressions:
                      description: Requirements that must all hold.
                      maxItems: 64
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                            minLength: 1
                            maxLength: 317
                            description: Label key.
                          operator:
                            type: string
                            enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            description: How the label is compared.
                          values:
                            description: Values for In and NotIn.
                            maxItems: 1000
                            type: array
                            items:
                              type: string
                        required:
                          - key
                          - operator
                        x-kubernetes-validations:
                          - rule: (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)
                            message: In and NotIn need values; Exists and DoesNotExist take none
                  x-kubernetes-map-type: atomic
                values:
                  description: Free-form values, read in expressions as cluster.values.
                  type: object
                  properties: {}
                  x-kubernetes-preserve-unknown-fields: true
                suspend:
                  description: Write nothing to this member until this is false again.
                  type: boolean
                drain:
                  description: Leave every placement, remove the copies, then report Drained.
                  type: boolean
              description: How to reach the member, and what may be placed on it.
            status:
              type: object
              properties:
                observedGeneration:
                  description: The generation that this status describes.
                  type: integer
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: What the condition is about.
                      status:
                        type: string
                        description: True, False or Unknown.
                      reason:
                        description: The cause, in one word.
                        type: string
                      message:
                        description: The cause, for people.
                        type: string
                      observedGeneration:
                        description: The generation that this condition describes.
                        type: integer
                      lastTransitionTime:
                        description: When status last changed.
                        type: string
                    required:
                      - type
                      - status
                  description: One condition per type. Wait for Ready.
                kubernetesVersion:
                  description: Version of the member's API server.
                  type: string
                clusterId:
                  description: UID of the member's kube-system namespace. Only one registration of a cluster holds it.
                  type: string
                strays:
                  description: Copies on this member that nothing wants and Fleetcast may not delete.
                  type: integer
                heldDeletions:
                  type: object
                  properties:
                    copies:
                      type: integer
                      description: How many copies would be deleted.
                    owners:
                      type: integer
                      description: How many hub objects they belong to.
                    since:
                      type: string
                      description: An approval of this time or a later one releases them.
                  required:
                    - copies
                    - owners
                    - since
                  description: The deletions that wait for approval on this member.
              description: Whether the member can be reached.
          x-kubernetes-validations:
            - rule: self.metadata.name != 'local' || !has(self.spec) || !has(self.spec.kubeconfigSecretRef)
              message: local is the hub itself and takes no kubeconfigSecretRef
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: propagations.fleetcast.io
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: fleetcast.io
  scope: Namespaced
  names:
    kind: Propagation
    listKind: PropagationList
    plural: propagations
    singular: propagation
    shortNames:
      - prop
      - props
    categories:
      - fleetcast
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: State
          type: string
          jsonPath: .status.state
        - name: Clusters
          type: string
          jsonPath: .status.progress
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          description: Keeps objects of any kind in one namespace of the placed members.
          type: object
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              properties:
                placement:
                  type: object
                  properties:
                    clusters:
                      description: Members by name.
                      maxItems: 5000
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            description: Name of a MemberCluster, or local for the hub.
                        required:
                          - name
                    clusterSelector:
                      description: Members by label. An empty selector is every member.
                      type: object
                      properties:
                        matchLabels:
                          description: Labels that must all be present with these values.
                          type: object
                          additionalProperties:
                            type: string
                        matchExpressions:
                          description: Requirements that must all hold.
                          maxItems: 64
                          type: array
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                                minLength: 1
                                maxLength: 317
                                description: Label key.
                              operator:
                                type: string
                                enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                description: How the label is compared.
                              values:
                                description: Values for In and NotIn.
                                maxItems: 1000
                                type: array
                                items:
                                  type: string
                            required:
                              - key
                              - operator
                            x-kubernetes-validations:
                              - rule: (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)
                                message: In and NotIn need values; Exists and DoesNotExist take none
                      x-kubernetes-map-type: atomic
                  description: "The members that get a copy: the union of clusters and clusterSelector."
                manifests:
                  description: Objects of any kind to deliver.
                  maxItems: 1000
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        type: string
                        maxLength: 317
                        pattern: ^([a-z0-9][-a-z0-9.]*\/)?[a-z0-9]+$
                        description: API group and version, such as v1 or apps/v1.
                      kind:
                        type: string
                        maxLength: 63
                        pattern: ^[A-Za-z][-A-Za-z0-9]*$
                        description: Kind of the object, such as Secret.
                      metadata:
                        type: object
                        properties:
                          name:
                            type: string
                            minLength: 1
                            description: Name of the object.
                        required:
                          - name
                        description: Name, namespace, labels and annotations of the object.
                        x-kubernetes-preserve-unknown-fields: true
                    required:
                      - apiVersion
                      - kind
                      - metadata
                    x-kubernetes-preserve-unknown-fields: true
                resources:
                  description: Hub objects to deliver, followed as they change.
                  maxItems: 100
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        type: string
                        maxLength: 317
                        pattern: ^([a-z0-9][-a-z0-9.]*\/)?[a-z0-9]+$
                        description: API group and version, such as v1 or apps/v1.
                      kind:
                        type: string
                        maxLength: 63
                        pattern: ^[A-Za-z][-A-Za-z0-9]*$
                        description: Kind of the object, such as Secret.
                      namespace:
                        description: Hub namespace to read from. A Propagation reads only its own.
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      name:
                        description: One object, by name.
                        type: string
                        minLength: 1
                        maxLength: 253
                      selector:
                        description: Every object with these labels.
                        type: object
                        properties:
                          matchLabels:
                            description: Labels that must all be present with these values.
                            type: object
                            additionalProperties:
                              type: string
                          matchExpressions:
                            description: Requirements that must all hold.
                            maxItems: 64
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                                  description: Label key.
                                operator:
                                  type: string
                                  enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                  description: How the label is compared.
                                values:
                                  description: Values for In and NotIn.
                                  maxItems: 1000
                                  type: array
                                  items:
                                    type: string
                              required:
                                - key
                                - operator
                              x-kubernetes-validations:
                                - rule: (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)
                                  message: In and NotIn need values; Exists and DoesNotExist take none
                        x-kubernetes-map-type: atomic
                      targetName:
                        description: "Name of the copy. Default: name."
                        type: string
                        minLength: 1
                        maxLength: 253
                    required:
                      - apiVersion
                      - kind
                    x-kubernetes-validations:
                      - rule: has(self.name) != has(self.selector)
                        message: set either name or selector
                      - rule: "!has(self.targetName) || has(self.name)"
                        message: targetName needs name
                source:
                  type: object
                  properties:
                    apiVersion:
                      description: "Default: source.fluxcd.io/v1alpha1, which Fleetcast fetches. The other is a source that Flux fetches."
                      type: string
                      enum:
                        - source.fluxcd.io/v1alpha1
                        - source.toolkit.fluxcd.io/v1
                    kind:
                      type: string
                      enum:
                        - GitRepository
                        - HelmChart
                        - OCIRepository
                        - Bucket
                        - ExternalArtifact
                      description: Kind of the source. The last three are Flux's alone.
                    namespace:
                      description: Hub namespace of the source. A Propagation reads only its own.
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    name:
                      type: string
                      minLength: 1
                      maxLength: 253
                      description: Name of the source.
                    path:
                      description: "A folder of manifests or with a kustomization. Default: the root."
                      type: string
                      maxLength: 1024
                    releaseName:
                      description: "The chart's .Release.Name. Default: the name of this object."
                      type: string
                      maxLength: 53
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    values:
                      description: Values for the chart. With substitute, they can differ by member.
                      type: object
                      properties: {}
                      x-kubernetes-preserve-unknown-fields: true
                    hooks:
                      description: "What to do with the chart's hooks other than tests. Default: Refuse."
                      type: string
                      enum:
                        - Refuse
                        - Skip
                        - Apply
                    crds:
                      description: "The chart's crds/: keep them up to date, create only those that are missing, or leave them out. Default: Apply."
                      type: string
                      enum:
                        - Apply
                        - Create
                        - Skip
                  required:
                    - kind
                    - name
                  description: A Git folder or a chart to deliver, followed as it changes.
                  x-kubernetes-validations:
                    - rule: self.kind in ['GitRepository', 'HelmChart'] || (has(self.apiVersion) && self.apiVersion == 'source.toolkit.fluxcd.io/v1')
                      message: this kind needs apiVersion source.toolkit.fluxcd.io/v1
                    - rule: self.kind != 'HelmChart' || !has(self.path)
                      message: path does not go with a HelmChart
                    - rule: self.kind == 'HelmChart' || !(has(self.releaseName) || has(self.values) || has(self.hooks))
                      message: releaseName, values and hooks go only with a HelmChart
                    - rule: self.kind == 'HelmChart' || !has(self.crds)
                      message: crds goes only with a HelmChart
                withReferences:
                  description: Also deliver the hub's Secrets and ConfigMaps that the delivered objects refer to.
                  type: boolean
                inputs:
                  description: Hub objects for expressions to read. Each must be healthy.
                  maxItems: 20
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        maxLength: 63
                        pattern: ^[A-Za-z_][-A-Za-z0-9_]*$
                        description: Expressions read the object as inputs.<name>.object, and its outputs as inputs.<name>.outputs.
                      apiVersion:
                        type: string
                        maxLength: 317
                        pattern: ^([a-z0-9][-a-z0-9.]*\/)?[a-z0-9]+$
                        description: API group and version, such as v1 or apps/v1.
                      kind:
                        type: string
                        maxLength: 63
                        pattern: ^[A-Za-z][-A-Za-z0-9]*$
                        description: Kind of the object, such as Secret.
                      namespace:
                        description: Hub namespace to read from. A Propagation reads only its own.
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      objectName:
                        type: string
                        minLength: 1
                        maxLength: 253
                        description: Name of the hub object.
                    required:
                      - name
                      - apiVersion
                      - kind
                      - objectName
                overrides:
                  description: "Changes for some members, applied in order. With no clusters or clusterSelector: for all."
                  maxItems: 500
                  type: array
                  items:
                    type: object
                    properties:
                      clusters:
                        description: Members by name.
                        maxItems: 5000
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                              description: Name of a MemberCluster, or local for the hub.
                          required:
                            - name
                      clusterSelector:
                        description: Members by label. An empty selector is every member.
                        type: object
                        properties:
                          matchLabels:
                            description: Labels that must all be present with these values.
                            type: object
                            additionalProperties:
                              type: string
                          matchExpressions:
                            description: Requirements that must all hold.
                            maxItems: 64
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                                  description: Label key.
                                operator:
                                  type: string
                                  enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                  description: How the label is compared.
                                values:
                                  description: Values for In and NotIn.
                                  maxItems: 1000
                                  type: array
                                  items:
                                    type: string
                              required:
                                - key
                                - operator
                              x-kubernetes-validations:
                                - rule: (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)
                                  message: In and NotIn need values; Exists and DoesNotExist take none
                        x-kubernetes-map-type: atomic
                      target:
                        description: "The objects to change. Default: all."
                        type: object
                        properties:
                          apiVersion:
                            description: Only objects of this API group.
                            type: string
                            maxLength: 317
                            pattern: ^([a-z0-9][-a-z0-9.]*\/)?[a-z0-9]+$
                          kind:
                            type: string
                            maxLength: 63
                            pattern: ^[A-Za-z][-A-Za-z0-9]*$
                            description: Kind of the object, such as Secret.
                          name:
                            description: Only objects of this name.
                            type: string
                            minLength: 1
                            maxLength: 253
                          namespace:
                            description: Only objects that go to this namespace.
                            type: string
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      merge:
                        description: A JSON merge patch (RFC 7386).
                        type: object
                        properties: {}
                        x-kubernetes-preserve-unknown-fields: true
                      jsonPatch:
                        description: A JSON patch (RFC 6902).
                        maxItems: 100
                        type: array
                        items:
                          type: object
                          properties:
                            op:
                              type: string
                              enum:
                                - add
                                - remove
                                - replace
                                - move
                                - copy
                                - test
                              description: The operation.
                            path:
                              type: string
                              maxLength: 1024
                              pattern: ^\/
                              description: JSON pointer to the field.
                            from:
                              description: JSON pointer to the source of move and copy.
                              type: string
                              maxLength: 1024
                              pattern: ^\/
                            value:
                              description: The value for add, replace and test.
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                          required:
                            - op
                            - path
                          x-kubernetes-validations:
                            - rule: (self.op == 'move' || self.op == 'copy') == has(self.from)
                              message: from goes with move and copy
                      remove:
                        description: Do not deliver these objects. Copies that exist are pruned.
                        type: boolean
                    x-kubernetes-validations:
                      - rule: "has(self.remove) ? !has(self.merge) && !has(self.jsonPatch) : has(self.merge) != has(self.jsonPatch)"
                        message: set either merge or jsonPatch, or remove alone
                substitute:
                  description: Evaluate ${{ CEL }} in the strings of manifests, overrides and source.values.
                  type: boolean
                dependsOn:
                  description: Objects that must succeed on a member first.
                  maxItems: 50
                  type: array
                  items:
                    type: object
                    properties:
                      kind:
                        description: "Default: this object's kind."
                        type: string
                        enum:
                          - Propagation
                          - ClusterPropagation
                      namespace:
                        description: Namespace of a Propagation that a ClusterPropagation depends on.
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      name:
                        type: string
                        minLength: 1
                        maxLength: 253
                        description: Name of the other object.
                    required:
                      - name
                healthChecks:
                  description: Health rules that replace the built-in ones.
                  maxItems: 50
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        type: string
                        maxLength: 317
                        pattern: ^([a-z0-9][-a-z0-9.]*\/)?[a-z0-9]+$
                        description: API group and version, such as v1 or apps/v1.
                      kind:
                        type: string
                        maxLength: 63
                        pattern: ^[A-Za-z][-A-Za-z0-9]*$
                        description: Kind of the object, such as Secret.
                      healthy:
                        type: string
                        minLength: 1
                        maxLength: 4096
                        description: "CEL over object: true when it is healthy."
                      failed:
                        description: "CEL over object: true when it has failed."
                        type: string
                        minLength: 1
                        maxLength: 4096
                    required:
                      - apiVersion
                      - kind
                      - healthy
                feedback:
                  description: Values to copy from each member into status.
                  maxItems: 20
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        minLength: 1
                        maxLength: 63
                        description: Key in status.clusters[].feedback.
                      target:
                        type: object
                        properties:
                          apiVersion:
                            description: Only objects of this API group.
                            type: string
                            maxLength: 317
                            pattern: ^([a-z0-9][-a-z0-9.]*\/)?[a-z0-9]+$
                          kind:
                            type: string
                            maxLength: 63
                            pattern: ^[A-Za-z][-A-Za-z0-9]*$
                            description: Kind of the object, such as Secret.
                          name:
                            description: Only objects of this name.
                            type: string
                            minLength: 1
                            maxLength: 253
                          namespace:
                            description: Only objects that go to this namespace.
                            type: string
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        description: The delivered object to read. The first match is used.
                      expression:
                        type: string
                        minLength: 1
                        maxLength: 4096
                        description: CEL over object.
                    required:
                      - name
                      - target
                      - expression
                    x-kubernetes-validations:
                      - rule: "!has(self.target.kind) || self.target.kind != 'Secret'"
                        message: feedback cannot read a Secret
                restartConsumers:
                  description: Roll the workloads that use a Secret or ConfigMap when its data changes, and wait for their health.
                  type: boolean
                policy:
                  type: object
                  properties:
                    existing:
                      description: "What to do with an object of the same name that has no living owner. Default: Refuse."
                      type: string
                      enum:
                        - Refuse
                        - Adopt
                    drift:
                      description: "What to do when a copy is edited or deleted on a member. Default: Repair."
                      type: string
                      enum:
                        - Repair
                        - Report
                    immutable:
                      description: "What to do with a change that the member will not make in place. Default: Refuse."
                      type: string
                      enum:
                        - Refuse
                        - Recreate
                    deletion:
                      description: "What to do with a copy that is no longer wanted. Orphan keeps it, unmarked. Default: Delete."
                      type: string
                      enum:
                        - Delete
                        - Orphan
                    ignoreFields:
                      description: JSON pointers, such as /spec/replicas, that are set at creation and then left to others.
                      maxItems: 100
                      type: array
                      items:
                        type: string
                        maxLength: 1024
                        pattern: ^\/
                    ignoreDifferences:
                      description: As ignoreFields, but for chosen objects, or for whatever a manager writes.
                      maxItems: 100
                      type: array
                      items:
                        type: object
                        properties:
                          target:
                            description: "The objects that it applies to. Default: all."
                            type: object
                            properties:
                              apiVersion:
                                description: Only objects of this API group.
                                type: string
                                maxLength: 317
                                pattern: ^([a-z0-9][-a-z0-9.]*\/)?[a-z0-9]+$
                              kind:
                                type: string
                                maxLength: 63
                                pattern: ^[A-Za-z][-A-Za-z0-9]*$
                                description: Kind of the object, such as Secret.
                              name:
                                description: Only objects of this name.
                                type: string
                                minLength: 1
                                maxLength: 253
                              namespace:
                                description: Only objects that go to this namespace.
                                type: string
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          jsonPointers:
                            description: Fields, such as /spec/replicas, that are set at creation and then left to others.
                            maxItems: 100
                            type: array
                            items:
                              type: string
                              maxLength: 1024
                              pattern: ^\/
                          managers:
                            description: Field managers, as managedFields names them. A field that one of them has written is left to it.
                            maxItems: 100
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 128
                        x-kubernetes-validations:
                          - rule: has(self.jsonPointers) || has(self.managers)
                            message: set jsonPointers or managers
                    tolerateUnreachable:
                      description: How many members, or what share ("10%"), may be unreachable while Ready stays True.
                      x-kubernetes-validations:
                        - rule: "type(self) == int ? self >= 0 : self.matches('^(100|[0-9]{1,2})%$')"
                          message: must be a count or a percentage such as 10%
                      maxLength: 4
                      x-kubernetes-int-or-string: true
                  description: How copies are written and removed.
                rollout:
                  type: object
                  properties:
                    stages:
                      description: In order. A member belongs to the first stage that selects it; the rest go last.
                      x-kubernetes-validations:
                        - rule: self.all(a, self.exists_one(b, a.name == b.name))
                          message: each stage needs a name of its own
                      maxItems: 50
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            maxLength: 63
                            pattern: ^[A-Za-z0-9]([-\w.]*[A-Za-z0-9])?$
                            description: Name of the stage, as status and approvals give it.
                          clusters:
                            description: Members by name.
                            maxItems: 5000
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                  description: Name of a MemberCluster, or local for the hub.
                              required:
                                - name
                          clusterSelector:
                            description: Members by label. An empty selector is every member.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present with these values.
                                type: object
                                additionalProperties:
                                  type: string
                              matchExpressions:
                                description: Requirements that must all hold.
                                maxItems: 64
                                type: array
                                items:
                                  type: object
                                  properties:
                                    key:
                                      type: string
                                      minLength: 1
                                      maxLength: 317
                                      description: Label key.
                                    operator:
                                      type: string
                                      enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                      description: How the label is compared.
                                    values:
                                      description: Values for In and NotIn.
                                      maxItems: 1000
                                      type: array
                                      items:
                                        type: string
                                  required:
                                    - key
                                    - operator
                                  x-kubernetes-validations:
                                    - rule: (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)
                                      message: In and NotIn need values; Exists and DoesNotExist take none
                            x-kubernetes-map-type: atomic
                          soak:
                            description: How long all its members must stay healthy before the next stage, such as 10m.
                            type: string
                            maxLength: 40
                            pattern: ^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$
                          maxConcurrent:
                            description: 'How many of its members, or what share ("25%"), change at a time. Default: all.'
                            x-kubernetes-validations:
                              - rule: "type(self) == int ? self >= 1 : self.matches('^(100|[0-9]{1,2})%$')"
                                message: must be a count or a percentage such as 10%
                            maxLength: 4
                            x-kubernetes-int-or-string: true
                          approval:
                            description: Each revision needs an approval to enter this stage.
                            type: boolean
                        required:
                          - name
                    timeout:
                      description: "How long a member may take to become healthy. Default: 10m."
                      type: string
                      maxLength: 40
                      pattern: ^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$
                    onFailure:
                      description: "What becomes of the members that got a revision that fails. Default: Halt."
                      type: string
                      enum:
                        - Halt
                        - Rollback
                  description: Bring each new revision to the members stage by stage.
                  x-kubernetes-map-type: atomic
                suspend:
                  description: Leave all copies as they are until this is false again.
                  type: boolean
              required:
                - placement
              description: What to deliver into this namespace, and where.
              x-kubernetes-validations:
                - rule: has(self.manifests) || has(self.resources) || has(self.source)
                  message: set manifests, resources or source
            status:
              type: object
              properties:
                observedGeneration:
                  description: The generation that this status describes.
                  type: integer
                revision:
                  description: Changes with anything that the copies are rendered from.
                  type: string
                source:
                  type: object
                  properties:
                    kind:
                      type: string
                      description: Kind of the source.
                    name:
                      type: string
                      description: Name of the source.
                    revision:
                      description: The commit or chart version that status.revision is rendered from.
                      type: string
                    message:
                      description: Why that revision cannot be used, or may not be the newest.
                      type: string
                  required:
                    - kind
                    - name
                  description: What spec.source gives.
                state:
                  type: string
                  description: Pending, Succeeded or Failed.
                progress:
                  description: Members that succeeded, out of all, such as 2/3.
                  type: string
                summary:
                  description: Members counted by state.
                  type: object
                  properties:
                    total:
                      type: integer
                      description: All members listed.
                    succeeded:
                      type: integer
                      description: Members in state Succeeded.
                    pending:
                      type: integer
                      description: Members in state Pending.
                    failed:
                      type: integer
                      description: Members in state Failed.
                  required:
                    - total
                    - succeeded
                    - pending
                    - failed
                clusters:
                  description: One entry per member, sorted by name.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: Name of the member.
                      state:
                        type: string
                        description: Pending, Succeeded or Failed.
                      reason:
                        description: One of Applied, Progressing, UnknownCluster, Unreachable, Suspended, WaitingForDependency, DeletionHeld, WaitingForStage, Deleting, Conflict, Rejected, NotAllowed, Immutable, RenderFailed, ReferenceNotFound, Unhealthy, Drifted, Contested, RolledBack.
                        type: string
                      message:
                        description: The cause, for people.
                        type: string
                      revision:
                        description: The last revision that was applied in full on this member.
                        type: string
                      stage:
                        description: The stage of spec.rollout that the member belongs to.
                        type: string
                      lastUpdateTime:
                        type: string
                        description: When this entry last changed.
                      feedback:
                        description: Values read from the member by spec.feedback.
                        type: object
                        properties: {}
                        x-kubernetes-preserve-unknown-fields: true
                      copies:
                        description: How many copies were delivered to this member, unless that is one.
                        type: integer
                      heldDeletions:
                        type: object
                        properties:
                          copies:
                            type: integer
                            description: How many copies would be deleted.
                          since:
                            type: string
                            description: An approval of this time or a later one releases them.
                          scope:
                            type: string
                            description: "Which count tripped the brake: Member, Owner, or Joined if only with earlier holds."
                          revision:
                            description: The revision at which they were last counted.
                            type: string
                          approved:
                            description: They are released, and being deleted.
                            type: boolean
                        required:
                          - copies
                          - since
                          - scope
                        description: The deletions that the brake holds for this object on this member.
                    required:
                      - name
                      - state
                      - lastUpdateTime
                rollout:
                  type: object
                  properties:
                    revision:
                      type: string
                      description: The revision being rolled out.
                    phase:
                      type: string
                      enum:
                        - Progressing
                        - Complete
                        - Halted
                        - RolledBack
                      description: How far that revision is.
                    stage:
                      description: The stage that the rollout is at, or stopped at.
                      type: string
                    waitingFor:
                      description: "Members: none can be reached. History: the revision cannot be stored."
                      type: string
                      enum:
                        - Health
                        - Soak
                        - Approval
                        - Members
                        - History
                    message:
                      type: string
                      description: What the rollout waits for, or what failed where.
                    soakUntil:
                      description: When the soak ends, if every member of the stage stays healthy.
                      type: string
                    failure:
                      description: What stopped the rollout.
                      type: object
                      properties:
                        cluster:
                          type: string
                          description: The member that failed.
                        reason:
                          type: string
                          description: The cause, in one word.
                        message:
                          type: string
                          description: The cause, for people.
                      required:
                        - cluster
                        - reason
                        - message
                    stableRevision:
                      description: The last revision that succeeded everywhere.
                      type: string
                    stages:
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            description: Name of the stage.
                          state:
                            type: string
                            enum:
                              - Waiting
                              - Progressing
                              - Passed
                              - Skipped
                              - Failed
                            description: "Skipped: it selects no member."
                          members:
                            type: integer
                            description: Members that belong to it.
                        required:
                          - name
                          - state
                          - members
                      description: Every stage, in order.
                    assignments:
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            description: Name of the member.
                          revision:
                            type: string
                            description: The revision that it is to hold.
                          pendingSince:
                            description: Since when it has not been healthy at the revision being rolled out.
                            type: string
                          healthySince:
                            description: Since when it has been healthy at the revision being rolled out.
                            type: string
                          rolledBack:
                            description: It was sent back to this revision.
                            type: boolean
                        required:
                          - name
                          - revision
                      description: The revision of each member that is not simply on stableRevision.
                    history:
                      type: array
                      items:
                        type: object
                        properties:
                          revision:
                            type: string
                            description: The revision.
                          time:
                            type: string
                            description: When its rollout last started.
                          outcome:
                            type: string
                            enum:
                              - Progressing
                              - Succeeded
                              - Halted
                              - RolledBack
                              - Superseded
                            description: How its rollout ended. Undo returns only to one that Succeeded.
                          generation:
                            type: integer
                            description: The generation of this object at that time.
                          source:
                            description: The commit or chart version.
                            type: string
                        required:
                          - revision
                          - time
                          - outcome
                          - generation
                      description: The stored revisions, newest first.
                    attempt:
                      type: string
                      description: Changes with spec.rollout and the sync action, which let a failed revision try again.
                    undone:
                      description: The last rollback action that was seen.
                      type: string
                  required:
                    - revision
                    - phase
                    - message
                    - stages
                    - assignments
                    - history
                    - attempt
                  description: The progress of spec.rollout. Fleetcast works from it, so do not edit it.
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: What the condition is about.
                      status:
                        type: string
                        description: True, False or Unknown.
                      reason:
                        description: The cause, in one word.
                        type: string
                      message:
                        description: The cause, for people.
                        type: string
                      observedGeneration:
                        description: The generation that this condition describes.
                        type: integer
                      lastTransitionTime:
                        description: When status last changed.
                        type: string
                    required:
                      - type
                      - status
                  description: One condition per type. Wait for Ready.
              description: How each member fares.
          required:
            - spec
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterpropagations.fleetcast.io
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: fleetcast.io
  scope: Cluster
  names:
    kind: ClusterPropagation
    listKind: ClusterPropagationList
    plural: clusterpropagations
    singular: clusterpropagation
    shortNames:
      - cprop
      - cprops
    categories:
      - fleetcast
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: State
          type: string
          jsonPath: .status.state
        - name: Clusters
          type: string
          jsonPath: .status.progress
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          description: Keeps objects of any kind, in any namespace, on the placed members.
          type: object
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              properties:
                placement:
                  type: object
                  properties:
                    clusters:
                      description: Members by name.
                      maxItems: 5000
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            description: Name of a MemberCluster, or local for the hub.
                        required:
                          - name
                    clusterSelector:
                      description: Members by label. An empty selector is every member.
                      type: object
                      properties:
                        matchLabels:
                          description: Labels that must all be present with these values.
                          type: object
                          additionalProperties:
                            type: string
                        matchExpressions:
                          description: Requirements that must all hold.
                          maxItems: 64
                          type: array
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                                minLength: 1
                                maxLength: 317
                                description: Label key.
                              operator:
                                type: string
                                enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                description: How the label is compared.
                              values:
                                description: Values for In and NotIn.
                                maxItems: 1000
                                type: array
                                items:
                                  type: string
                            required:
                              - key
                              - operator
                            x-kubernetes-validations:
                              - rule: (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)
                                message: In and NotIn need values; Exists and DoesNotExist take none
                      x-kubernetes-map-type: atomic
                    namespaces:
                      description: Put a copy in each of these member namespaces.
                      maxItems: 2000
                      type: array
                      items:
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    namespaceSelector:
                      description: Put a copy in each member namespace that matches.
                      type: object
                      properties:
                        matchLabels:
                          description: Labels that must all be present with these values.
                          type: object
                          additionalProperties:
                            type: string
                        matchExpressions:
                          description: Requirements that must all hold.
                          maxItems: 64
                          type: array
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                                minLength: 1
                                maxLength: 317
                                description: Label key.
                              operator:
                                type: string
                                enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                description: How the label is compared.
                              values:
                                description: Values for In and NotIn.
                                maxItems: 1000
                                type: array
                                items:
                                  type: string
                            required:
                              - key
                              - operator
                            x-kubernetes-validations:
                              - rule: (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)
                                message: In and NotIn need values; Exists and DoesNotExist take none
                      x-kubernetes-map-type: atomic
                  description: The members, and the namespaces on them, that get a copy.
                targetNamespace:
                  description: Namespace for hub objects, and for manifests that name none.
                  type: string
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                manifests:
                  description: Objects of any kind to deliver.
                  maxItems: 1000
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        type: string
                        maxLength: 317
                        pattern: ^([a-z0-9][-a-z0-9.]*\/)?[a-z0-9]+$
                        description: API group and version, such as v1 or apps/v1.
                      kind:
                        type: string
                        maxLength: 63
                        pattern: ^[A-Za-z][-A-Za-z0-9]*$
                        description: Kind of the object, such as Secret.
                      metadata:
                        type: object
                        properties:
                          name:
                            type: string
                            minLength: 1
                            description: Name of the object.
                        required:
                          - name
                        description: Name, namespace, labels and annotations of the object.
                        x-kubernetes-preserve-unknown-fields: true
                    required:
                      - apiVersion
                      - kind
                      - metadata
                    x-kubernetes-preserve-unknown-fields: true
                resources:
                  description: Hub objects to deliver, followed as they change.
                  maxItems: 100
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        type: string
                        maxLength: 317
                        pattern: ^([a-z0-9][-a-z0-9.]*\/)?[a-z0-9]+$
                        description: API group and version, such as v1 or apps/v1.
                      kind:
                        type: string
                        maxLength: 63
                        pattern: ^[A-Za-z][-A-Za-z0-9]*$
                        description: Kind of the object, such as Secret.
                      namespace:
                        description: Hub namespace to read from. A Propagation reads only its own.
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      name:
                        description: One object, by name.
                        type: string
                        minLength: 1
                        maxLength: 253
                      selector:
                        description: Every object with these labels.
                        type: object
                        properties:
                          matchLabels:
                            description: Labels that must all be present with these values.
                            type: object
                            additionalProperties:
                              type: string
                          matchExpressions:
                            description: Requirements that must all hold.
                            maxItems: 64
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                                  description: Label key.
                                operator:
                                  type: string
                                  enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                  description: How the label is compared.
                                values:
                                  description: Values for In and NotIn.
                                  maxItems: 1000
                                  type: array
                                  items:
                                    type: string
                              required:
                                - key
                                - operator
                              x-kubernetes-validations:
                                - rule: (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)
                                  message: In and NotIn need values; Exists and DoesNotExist take none
                        x-kubernetes-map-type: atomic
                      targetName:
                        description: "Name of the copy. Default: name."
                        type: string
                        minLength: 1
                        maxLength: 253
                    required:
                      - apiVersion
                      - kind
                    x-kubernetes-validations:
                      - rule: has(self.name) != has(self.selector)
                        message: set either name or selector
                      - rule: "!has(self.targetName) || has(self.name)"
                        message: targetName needs name
                source:
                  type: object
                  properties:
                    apiVersion:
                      description: "Default: source.fluxcd.io/v1alpha1, which Fleetcast fetches. The other is a source that Flux fetches."
                      type: string
                      enum:
                        - source.fluxcd.io/v1alpha1
                        - source.toolkit.fluxcd.io/v1
                    kind:
                      type: string
                      enum:
                        - GitRepository
                        - HelmChart
                        - OCIRepository
                        - Bucket
                        - ExternalArtifact
                      description: Kind of the source. The last three are Flux's alone.
                    namespace:
                      description: Hub namespace of the source. A Propagation reads only its own.
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    name:
                      type: string
                      minLength: 1
                      maxLength: 253
                      description: Name of the source.
                    path:
                      description: "A folder of manifests or with a kustomization. Default: the root."
                      type: string
                      maxLength: 1024
                    releaseName:
                      description: "The chart's .Release.Name. Default: the name of this object."
                      type: string
                      maxLength: 53
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    values:
                      description: Values for the chart. With substitute, they can differ by member.
                      type: object
                      properties: {}
                      x-kubernetes-preserve-unknown-fields: true
                    hooks:
                      description: "What to do with the chart's hooks other than tests. Default: Refuse."
                      type: string
                      enum:
                        - Refuse
                        - Skip
                        - Apply
                    crds:
                      description: "The chart's crds/: keep them up to date, create only those that are missing, or leave them out. Default: Apply."
                      type: string
                      enum:
                        - Apply
                        - Create
                        - Skip
                  required:
                    - kind
                    - name
                  description: A Git folder or a chart to deliver, followed as it changes.
                  x-kubernetes-validations:
                    - rule: self.kind in ['GitRepository', 'HelmChart'] || (has(self.apiVersion) && self.apiVersion == 'source.toolkit.fluxcd.io/v1')
                      message: this kind needs apiVersion source.toolkit.fluxcd.io/v1
                    - rule: self.kind != 'HelmChart' || !has(self.path)
                      message: path does not go with a HelmChart
                    - rule: self.kind == 'HelmChart' || !(has(self.releaseName) || has(self.values) || has(self.hooks))
                      message: releaseName, values and hooks go only with a HelmChart
                    - rule: self.kind == 'HelmChart' || !has(self.crds)
                      message: crds goes only with a HelmChart
                withReferences:
                  description: Also deliver the hub's Secrets and ConfigMaps that the delivered objects refer to.
                  type: boolean
                inputs:
                  description: Hub objects for expressions to read. Each must be healthy.
                  maxItems: 20
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        maxLength: 63
                        pattern: ^[A-Za-z_][-A-Za-z0-9_]*$
                        description: Expressions read the object as inputs.<name>.object, and its outputs as inputs.<name>.outputs.
                      apiVersion:
                        type: string
                        maxLength: 317
                        pattern: ^([a-z0-9][-a-z0-9.]*\/)?[a-z0-9]+$
                        description: API group and version, such as v1 or apps/v1.
                      kind:
                        type: string
                        maxLength: 63
                        pattern: ^[A-Za-z][-A-Za-z0-9]*$
                        description: Kind of the object, such as Secret.
                      namespace:
                        description: Hub namespace to read from. A Propagation reads only its own.
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      objectName:
                        type: string
                        minLength: 1
                        maxLength: 253
                        description: Name of the hub object.
                    required:
                      - name
                      - apiVersion
                      - kind
                      - objectName
                overrides:
                  description: "Changes for some members, applied in order. With no clusters or clusterSelector: for all."
                  maxItems: 500
                  type: array
                  items:
                    type: object
                    properties:
                      clusters:
                        description: Members by name.
                        maxItems: 5000
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                              description: Name of a MemberCluster, or local for the hub.
                          required:
                            - name
                      clusterSelector:
                        description: Members by label. An empty selector is every member.
                        type: object
                        properties:
                          matchLabels:
                            description: Labels that must all be present with these values.
                            type: object
                            additionalProperties:
                              type: string
                          matchExpressions:
                            description: Requirements that must all hold.
                            maxItems: 64
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                                  description: Label key.
                                operator:
                                  type: string
                                  enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                  description: How the label is compared.
                                values:
                                  description: Values for In and NotIn.
                                  maxItems: 1000
                                  type: array
                                  items:
                                    type: string
                              required:
                                - key
                                - operator
                              x-kubernetes-validations:
                                - rule: (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)
                                  message: In and NotIn need values; Exists and DoesNotExist take none
                        x-kubernetes-map-type: atomic
                      target:
                        description: "The objects to change. Default: all."
                        type: object
                        properties:
                          apiVersion:
                            description: Only objects of this API group.
                            type: string
                            maxLength: 317
                            pattern: ^([a-z0-9][-a-z0-9.]*\/)?[a-z0-9]+$
                          kind:
                            type: string
                            maxLength: 63
                            pattern: ^[A-Za-z][-A-Za-z0-9]*$
                            description: Kind of the object, such as Secret.
                          name:
                            description: Only objects of this name.
                            type: string
                            minLength: 1
                            maxLength: 253
                          namespace:
                            description: Only objects that go to this namespace.
                            type: string
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      merge:
                        description: A JSON merge patch (RFC 7386).
                        type: object
                        properties: {}
                        x-kubernetes-preserve-unknown-fields: true
                      jsonPatch:
                        description: A JSON patch (RFC 6902).
                        maxItems: 100
                        type: array
                        items:
                          type: object
                          properties:
                            op:
                              type: string
                              enum:
                                - add
                                - remove
                                - replace
                                - move
                                - copy
                                - test
                              description: The operation.
                            path:
                              type: string
                              maxLength: 1024
                              pattern: ^\/
                              description: JSON pointer to the field.
                            from:
                              description: JSON pointer to the source of move and copy.
                              type: string
                              maxLength: 1024
                              pattern: ^\/
                            value:
                              description: The value for add, replace and test.
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                          required:
                            - op
                            - path
                          x-kubernetes-validations:
                            - rule: (self.op == 'move' || self.op == 'copy') == has(self.from)
                              message: from goes with move and copy
                      remove:
                        description: Do not deliver these objects. Copies that exist are pruned.
                        type: boolean
                    x-kubernetes-validations:
                      - rule: "has(self.remove) ? !has(self.merge) && !has(self.jsonPatch) : has(self.merge) != has(self.jsonPatch)"
                        message: set either merge or jsonPatch, or remove alone
                substitute:
                  description: Evaluate ${{ CEL }} in the strings of manifests, overrides and source.values.
                  type: boolean
                dependsOn:
                  description: Objects that must succeed on a member first.
                  maxItems: 50
                  type: array
                  items:
                    type: object
                    properties:
                      kind:
                        description: "Default: this object's kind."
                        type: string
                        enum:
                          - Propagation
                          - ClusterPropagation
                      namespace:
                        description: Namespace of a Propagation that a ClusterPropagation depends on.
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      name:
                        type: string
                        minLength: 1
                        maxLength: 253
                        description: Name of the other object.
                    required:
                      - name
                healthChecks:
                  description: Health rules that replace the built-in ones.
                  maxItems: 50
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        type: string
                        maxLength: 317
                        pattern: ^([a-z0-9][-a-z0-9.]*\/)?[a-z0-9]+$
                        description: API group and version, such as v1 or apps/v1.
                      kind:
                        type: string
                        maxLength: 63
                        pattern: ^[A-Za-z][-A-Za-z0-9]*$
                        description: Kind of the object, such as Secret.
                      healthy:
                        type: string
                        minLength: 1
                        maxLength: 4096
                        description: "CEL over object: true when it is healthy."
                      failed:
                        description: "CEL over object: true when it has failed."
                        type: string
                        minLength: 1
                        maxLength: 4096
                    required:
                      - apiVersion
                      - kind
                      - healthy
                feedback:
                  description: Values to copy from each member into status.
                  maxItems: 20
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        minLength: 1
                        maxLength: 63
                        description: Key in status.clusters[].feedback.
                      target:
                        type: object
                        properties:
                          apiVersion:
                            description: Only objects of this API group.
                            type: string
                            maxLength: 317
                            pattern: ^([a-z0-9][-a-z0-9.]*\/)?[a-z0-9]+$
                          kind:
                            type: string
                            maxLength: 63
                            pattern: ^[A-Za-z][-A-Za-z0-9]*$
                            description: Kind of the object, such as Secret.
                          name:
                            description: Only objects of this name.
                            type: string
                            minLength: 1
                            maxLength: 253
                          namespace:
                            description: Only objects that go to this namespace.
                            type: string
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        description: The delivered object to read. The first match is used.
                      expression:
                        type: string
                        minLength: 1
                        maxLength: 4096
                        description: CEL over object.
                    required:
                      - name
                      - target
                      - expression
                    x-kubernetes-validations:
                      - rule: "!has(self.target.kind) || self.target.kind != 'Secret'"
                        message: feedback cannot read a Secret
                restartConsumers:
                  description: Roll the workloads that use a Secret or ConfigMap when its data changes, and wait for their health.
                  type: boolean
                policy:
                  type: object
                  properties:
                    existing:
                      description: "What to do with an object of the same name that has no living owner. Default: Refuse."
                      type: string
                      enum:
                        - Refuse
                        - Adopt
                    drift:
                      description: "What to do when a copy is edited or deleted on a member. Default: Repair."
                      type: string
                      enum:
                        - Repair
                        - Report
                    immutable:
                      description: "What to do with a change that the member will not make in place. Default: Refuse."
                      type: string
                      enum:
                        - Refuse
                        - Recreate
                    deletion:
                      description: "What to do with a copy that is no longer wanted. Orphan keeps it, unmarked. Default: Delete."
                      type: string
                      enum:
                        - Delete
                        - Orphan
                    ignoreFields:
                      description: JSON pointers, such as /spec/replicas, that are set at creation and then left to others.
                      maxItems: 100
                      type: array
                      items:
                        type: string
                        maxLength: 1024
                        pattern: ^\/
                    ignoreDifferences:
                      description: As ignoreFields, but for chosen objects, or for whatever a manager writes.
                      maxItems: 100
                      type: array
                      items:
                        type: object
                        properties:
                          target:
                            description: "The objects that it applies to. Default: all."
                            type: object
                            properties:
                              apiVersion:
                                description: Only objects of this API group.
                                type: string
                                maxLength: 317
                                pattern: ^([a-z0-9][-a-z0-9.]*\/)?[a-z0-9]+$
                              kind:
                                type: string
                                maxLength: 63
                                pattern: ^[A-Za-z][-A-Za-z0-9]*$
                                description: Kind of the object, such as Secret.
                              name:
                                description: Only objects of this name.
                                type: string
                                minLength: 1
                                maxLength: 253
                              namespace:
                                description: Only objects that go to this namespace.
                                type: string
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          jsonPointers:
                            description: Fields, such as /spec/replicas, that are set at creation and then left to others.
                            maxItems: 100
                            type: array
                            items:
                              type: string
                              maxLength: 1024
                              pattern: ^\/
                          managers:
                            description: Field managers, as managedFields names them. A field that one of them has written is left to it.
                            maxItems: 100
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 128
                        x-kubernetes-validations:
                          - rule: has(self.jsonPointers) || has(self.managers)
                            message: set jsonPointers or managers
                    tolerateUnreachable:
                      description: How many members, or what share ("10%"), may be unreachable while Ready stays True.
                      x-kubernetes-validations:
                        - rule: "type(self) == int ? self >= 0 : self.matches('^(100|[0-9]{1,2})%$')"
                          message: must be a count or a percentage such as 10%
                      maxLength: 4
                      x-kubernetes-int-or-string: true
                  description: How copies are written and removed.
                rollout:
                  type: object
                  properties:
                    stages:
                      description: In order. A member belongs to the first stage that selects it; the rest go last.
                      x-kubernetes-validations:
                        - rule: self.all(a, self.exists_one(b, a.name == b.name))
                          message: each stage needs a name of its own
                      maxItems: 50
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            maxLength: 63
                            pattern: ^[A-Za-z0-9]([-\w.]*[A-Za-z0-9])?$
                            description: Name of the stage, as status and approvals give it.
                          clusters:
                            description: Members by name.
                            maxItems: 5000
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                  description: Name of a MemberCluster, or local for the hub.
                              required:
                                - name
                          clusterSelector:
                            description: Members by label. An empty selector is every member.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present with these values.
                                type: object
                                additionalProperties:
                                  type: string
                              matchExpressions:
                                description: Requirements that must all hold.
                                maxItems: 64
                                type: array
                                items:
                                  type: object
                                  properties:
                                    key:
                                      type: string
                                      minLength: 1
                                      maxLength: 317
                                      description: Label key.
                                    operator:
                                      type: string
                                      enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                      description: How the label is compared.
                                    values:
                                      description: Values for In and NotIn.
                                      maxItems: 1000
                                      type: array
                                      items:
                                        type: string
                                  required:
                                    - key
                                    - operator
                                  x-kubernetes-validations:
                                    - rule: (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)
                                      message: In and NotIn need values; Exists and DoesNotExist take none
                            x-kubernetes-map-type: atomic
                          soak:
                            description: How long all its members must stay healthy before the next stage, such as 10m.
                            type: string
                            maxLength: 40
                            pattern: ^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$
                          maxConcurrent:
                            description: 'How many of its members, or what share ("25%"), change at a time. Default: all.'
                            x-kubernetes-validations:
                              - rule: "type(self) == int ? self >= 1 : self.matches('^(100|[0-9]{1,2})%$')"
                                message: must be a count or a percentage such as 10%
                            maxLength: 4
                            x-kubernetes-int-or-string: true
                          approval:
                            description: Each revision needs an approval to enter this stage.
                            type: boolean
                        required:
                          - name
                    timeout:
                      description: "How long a member may take to become healthy. Default: 10m."
                      type: string
                      maxLength: 40
                      pattern: ^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$
                    onFailure:
                      description: "What becomes of the members that got a revision that fails. Default: Halt."
                      type: string
                      enum:
                        - Halt
                        - Rollback
                  description: Bring each new revision to the members stage by stage.
                  x-kubernetes-map-type: atomic
                suspend:
                  description: Leave all copies as they are until this is false again.
                  type: boolean
              required:
                - placement
              description: What to deliver, and where.
              x-kubernetes-validations:
                - rule: has(self.manifests) || has(self.resources) || has(self.source)
                  message: set manifests, resources or source
                - rule: "!has(self.targetNamespace) || !(has(self.placement.namespaces) || has(self.placement.namespaceSelector))"
                  message: set either targetNamespace or placement.namespaces and placement.namespaceSelector
            status:
              type: object
              properties:
                observedGeneration:
                  description: The generation that this status describes.
                  type: integer
                revision:
                  description: Changes with anything that the copies are rendered from.
                  type: string
                source:
                  type: object
                  properties:
                    kind:
                      type: string
                      description: Kind of the source.
                    name:
                      type: string
                      description: Name of the source.
                    revision:
                      description: The commit or chart version that status.revision is rendered from.
                      type: string
                    message:
                      description: Why that revision cannot be used, or may not be the newest.
                      type: string
                  required:
                    - kind
                    - name
                  description: What spec.source gives.
                state:
                  type: string
                  description: Pending, Succeeded or Failed.
                progress:
                  description: Members that succeeded, out of all, such as 2/3.
                  type: string
                summary:
                  description: Members counted by state.
                  type: object
                  properties:
                    total:
                      type: integer
                      description: All members listed.
                    succeeded:
                      type: integer
                      description: Members in state Succeeded.
                    pending:
                      type: integer
                      description: Members in state Pending.
                    failed:
                      type: integer
                      description: Members in state Failed.
                  required:
                    - total
                    - succeeded
                    - pending
                    - failed
                clusters:
                  description: One entry per member, sorted by name.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: Name of the member.
                      state:
                        type: string
                        description: Pending, Succeeded or Failed.
                      reason:
                        description: One of Applied, Progressing, UnknownCluster, Unreachable, Suspended, WaitingForDependency, DeletionHeld, WaitingForStage, Deleting, Conflict, Rejected, NotAllowed, Immutable, RenderFailed, ReferenceNotFound, Unhealthy, Drifted, Contested, RolledBack.
                        type: string
                      message:
                        description: The cause, for people.
                        type: string
                      revision:
                        description: The last revision that was applied in full on this member.
                        type: string
                      stage:
                        description: The stage of spec.rollout that the member belongs to.
                        type: string
                      lastUpdateTime:
                        type: string
                        description: When this entry last changed.
                      feedback:
                        description: Values read from the member by spec.feedback.
                        type: object
                        properties: {}
                        x-kubernetes-preserve-unknown-fields: true
                      copies:
                        description: How many copies were delivered to this member, unless that is one.
                        type: integer
                      heldDeletions:
                        type: object
                        properties:
                          copies:
                            type: integer
                            description: How many copies would be deleted.
                          since:
                            type: string
                            description: An approval of this time or a later one releases them.
                          scope:
                            type: string
                            description: "Which count tripped the brake: Member, Owner, or Joined if only with earlier holds."
                          revision:
                            description: The revision at which they were last counted.
                            type: string
                          approved:
                            description: They are released, and being deleted.
                            type: boolean
                        required:
                          - copies
                          - since
                          - scope
                        description: The deletions that the brake holds for this object on this member.
                    required:
                      - name
                      - state
                      - lastUpdateTime
                rollout:
                  type: object
                  properties:
                    revision:
                      type: string
                      description: The revision being rolled out.
                    phase:
                      type: string
                      enum:
                        - Progressing
                        - Complete
                        - Halted
                        - RolledBack
                      description: How far that revision is.
                    stage:
                      description: The stage that the rollout is at, or stopped at.
                      type: string
                    waitingFor:
                      description: "Members: none can be reached. History: the revision cannot be stored."
                      type: string
                      enum:
                        - Health
                        - Soak
                        - Approval
                        - Members
                        - History
                    message:
                      type: string
                      description: What the rollout waits for, or what failed where.
                    soakUntil:
                      description: When the soak ends, if every member of the stage stays healthy.
                      type: string
                    failure:
                      description: What stopped the rollout.
                      type: object
                      properties:
                        cluster:
                          type: string
                          description: The member that failed.
                        reason:
                          type: string
                          description: The cause, in one word.
                        message:
                          type: string
                          description: The cause, for people.
                      required:
                        - cluster
                        - reason
                        - message
                    stableRevision:
                      description: The last revision that succeeded everywhere.
                      type: string
                    stages:
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            description: Name of the stage.
                          state:
                            type: string
                            enum:
                              - Waiting
                              - Progressing
                              - Passed
                              - Skipped
                              - Failed
                            description: "Skipped: it selects no member."
                          members:
                            type: integer
                            description: Members that belong to it.
                        required:
                          - name
                          - state
                          - members
                      description: Every stage, in order.
                    assignments:
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            description: Name of the member.
                          revision:
                            type: string
                            description: The revision that it is to hold.
                          pendingSince:
                            description: Since when it has not been healthy at the revision being rolled out.
                            type: string
                          healthySince:
                            description: Since when it has been healthy at the revision being rolled out.
                            type: string
                          rolledBack:
                            description: It was sent back to this revision.
                            type: boolean
                        required:
                          - name
                          - revision
                      description: The revision of each member that is not simply on stableRevision.
                    history:
                      type: array
                      items:
                        type: object
                        properties:
                          revision:
                            type: string
                            description: The revision.
                          time:
                            type: string
                            description: When its rollout last started.
                          outcome:
                            type: string
                            enum:
                              - Progressing
                              - Succeeded
                              - Halted
                              - RolledBack
                              - Superseded
                            description: How its rollout ended. Undo returns only to one that Succeeded.
                          generation:
                            type: integer
                            description: The generation of this object at that time.
                          source:
                            description: The commit or chart version.
                            type: string
                        required:
                          - revision
                          - time
                          - outcome
                          - generation
                      description: The stored revisions, newest first.
                    attempt:
                      type: string
                      description: Changes with spec.rollout and the sync action, which let a failed revision try again.
                    undone:
                      description: The last rollback action that was seen.
                      type: string
                  required:
                    - revision
                    - phase
                    - message
                    - stages
                    - assignments
                    - history
                    - attempt
                  description: The progress of spec.rollout. Fleetcast works from it, so do not edit it.
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: What the condition is about.
                      status:
                        type: string
                        description: True, False or Unknown.
                      reason:
                        description: The cause, in one word.
                        type: string
                      message:
                        description: The cause, for people.
                        type: string
                      observedGeneration:
                        description: The generation that this condition describes.
                        type: integer
                      lastTransitionTime:
                        description: When status last changed.
                        type: string
                    required:
                      - type
                      - status
                  description: One condition per type. Wait for Ready.
              description: How each member fares.
          required:
            - spec
