---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: addons.pando.dev
spec:
  group: pando.dev
  names:
    kind: Addon
    listKind: AddonList
    plural: addons
    singular: addon
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.ready
      name: Clusters
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Addon keeps manifests applied to the clusters of its namespace that a selector matches.
          Whoever can write one is an admin of all those clusters.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec says which manifests go to which clusters, and how they
              are rolled out.
            properties:
              clusterSelector:
                description: ClusterSelector selects clusters by their labels. An
                  empty one selects all.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              deletionPolicy:
                default: Retain
                description: DeletionPolicy says what happens to the objects when
                  a cluster leaves the selection, or the Addon is deleted.
                enum:
                - Retain
                - Delete
                type: string
              dependsOn:
                description: DependsOn names Addons that must be ready on a cluster
                  before this one goes there.
                items:
                  type: string
                maxItems: 64
                type: array
                x-kubernetes-list-type: set
              interval:
                default: 1m
                description: Interval is how often each cluster is checked for drift,
                  and each branch, tag or range for a new version.
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at least 1s
                  rule: duration(self) >= duration('1s')
              overrides:
                description: Overrides give some clusters their own variables and
                  values. Of those that match, a later one wins.
                items:
                  description: AddonOverride gives some of an Addon's clusters their
                    own variables and values.
                  properties:
                    clusterSelector:
                      description: ClusterSelector selects clusters by their labels.
                        An empty one selects all.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    release:
                      description: Release limits Values to the chart with this release
                        name.
                      type: string
                    values:
                      description: Values are laid over those of each chart.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    vars:
                      additionalProperties:
                        type: string
                      description: Vars replace the Addon's variables of the same
                        names.
                      type: object
                  required:
                  - clusterSelector
                  type: object
                maxItems: 1024
                type: array
                x-kubernetes-list-type: atomic
              paused:
                description: Paused stops the operator from writing to the clusters.
                type: boolean
              recreate:
                description: Recreate deletes and creates an object whose change cannot
                  be made in place, unless it contains data.
                type: boolean
              rollout:
                default: {}
                description: Rollout controls how fast a change of the manifests reaches
                  the clusters.
                properties:
                  maxFailures:
                    description: MaxFailures is how many clusters may have failed
                      when the next wave starts.
                    format: int32
                    maximum: 100000
                    minimum: 0
                    type: integer
                  rollbackOnFailure:
                    description: RollbackOnFailure returns the clusters of a failed
                      wave to their last good revision.
                    type: boolean
                  stages:
                    description: |-
                      Stages order the clusters: each is in the first stage that selects it, and the others come last.
                      A stage gets a change once the stages before it are ready.
                    items:
                      description: |-
                        A label selector is a label query over a set of resources. The result of matchLabels and
                        matchExpressions are ANDed. An empty label selector matches all objects. A null
                        label selector matches no objects.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  timeout:
                    default: 5m
                    description: Timeout is how long the objects on one cluster have
                      to become ready.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 1s
                      rule: duration(self) >= duration('1s')
                  waveSize:
                    anyOf:
                    - type: integer
                    - type: string
                    default: 25%
                    description: 'WaveSize is how many clusters get a change at once:
                      a number, or a percentage of the selected ones, rounded up.'
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be from 1 to 100000, or from 1% to 100%
                      rule: 'type(self) == int ? self >= 1 && self <= 100000 : self.matches(''^([1-9][0-9]?|100)%$'')'
                type: object
              sources:
                description: Sources contain the manifests. Objects that name no namespace
                  go to kube-system.
                items:
                  description: AddonSource is one place that manifests come from.
                  properties:
                    chart:
                      description: Chart is a Helm chart.
                      properties:
                        namespace:
                          description: Namespace is for the chart's objects that name
                            none, and is created if it is missing. It defaults to
                            kube-system.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        path:
                          description: Path is a folder or an archive, relative to
                            the document, in place of URL. Only the pando command
                            reads it.
                          type: string
                        release:
                          description: Release is the chart's .Release.Name. It defaults
                            to the chart's name.
                          maxLength: 53
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        secretRef:
                          description: SecretRef names a Secret with username and
                            password, or with .dockerconfigjson.
                          properties:
                            name:
                              description: Name is the name of a Secret in the Cluster's
                                namespace.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              type: string
                          required:
                          - name
                          type: object
                        takeOver:
                          description: TakeOver adopts and retires a Helm release
                            of the same name. Without it, such a release is an error.
                          type: boolean
                        url:
                          description: URL is oci://REFERENCE, REPOSITORY_URL/NAME
                            or the URL of an archive.
                          maxLength: 2048
                          type: string
                        values:
                          description: Values are the chart's values. They are laid
                            over ValuesFrom.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        valuesFrom:
                          description: ValuesFrom has files of values for the chart,
                            which are merged in order.
                          items:
                            description: ValuesSource is a file of values in a ConfigMap,
                              in a Secret or at a path.
                            properties:
                              configMap:
                                description: ConfigMap contains values under its keys.
                                properties:
                                  key:
                                    description: Key is the one key to read. Without
                                      it, all are read.
                                    type: string
                                  name:
                                    description: Name is the name of an object in
                                      the Addon's namespace.
                                    maxLength: 253
                                    minLength: 1
                                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                    type: string
                                required:
                                - name
                                type: object
                              path:
                                description: Path is a file, relative to the document.
                                  Only the pando command reads it.
                                type: string
                              secret:
                                description: Secret contains values under its keys.
                                properties:
                                  key:
                                    description: Key is the one key to read. Without
                                      it, all are read.
                                    type: string
                                  name:
                                    description: Name is the name of an object in
                                      the Addon's namespace.
                                    maxLength: 253
                                    minLength: 1
                                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                    type: string
                                required:
                                - name
                                type: object
                            type: object
                            x-kubernetes-validations:
                            - message: give either configMap or secret; only the pando
                                command reads a path
                              rule: '!has(self.path) && has(self.configMap) != has(self.secret)'
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                        version:
                          description: Version is a version, or a range such as ^1.2.
                            It defaults to the newest.
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: needs a url that starts with oci://, https:// or
                          http://; only the pando command reads a local chart
                        rule: '!has(self.path) && has(self.url) && (self.url.startsWith(''oci://'')
                          || self.url.startsWith(''https://'') || self.url.startsWith(''http://''))'
                    configMap:
                      description: ConfigMap contains manifests under its keys.
                      properties:
                        key:
                          description: Key is the one key to read. Without it, all
                            are read.
                          type: string
                        name:
                          description: Name is the name of an object in the Addon's
                            namespace.
                          maxLength: 253
                          minLength: 1
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    git:
                      description: Git is a folder or a file in a Git repository.
                      properties:
                        namespace:
                          description: Namespace is for the chart's objects that name
                            none, and is created if it is missing. It defaults to
                            kube-system.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        path:
                          description: Path is a folder or a file in the repository.
                            It defaults to the top.
                          type: string
                        ref:
                          description: Ref is a branch, a tag or a full commit ID.
                            It defaults to the repository's default branch.
                          type: string
                        release:
                          description: Release is the chart's .Release.Name. It defaults
                            to the chart's name.
                          maxLength: 53
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        secretRef:
                          description: SecretRef names a Secret with username and
                            password or, for SSH, with ssh-privatekey and known_hosts.
                          properties:
                            name:
                              description: Name is the name of a Secret in the Cluster's
                                namespace.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              type: string
                          required:
                          - name
                          type: object
                        takeOver:
                          description: TakeOver adopts and retires a Helm release
                            of the same name. Without it, such a release is an error.
                          type: boolean
                        url:
                          description: URL is https://HOST/PATH, ssh://USER@HOST/PATH
                            or USER@HOST:PATH.
                          maxLength: 2048
                          pattern: ^(https?://|ssh://|[A-Za-z0-9._-]+@[A-Za-z0-9.-]+:)
                          type: string
                        values:
                          description: Values are the chart's values. They are laid
                            over ValuesFrom.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        valuesFrom:
                          description: ValuesFrom has files of values for the chart,
                            which are merged in order.
                          items:
                            description: ValuesSource is a file of values in a ConfigMap,
                              in a Secret or at a path.
                            properties:
                              configMap:
                                description: ConfigMap contains values under its keys.
                                properties:
                                  key:
                                    description: Key is the one key to read. Without
                                      it, all are read.
                                    type: string
                                  name:
                                    description: Name is the name of an object in
                                      the Addon's namespace.
                                    maxLength: 253
                                    minLength: 1
                                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                    type: string
                                required:
                                - name
                                type: object
                              path:
                                description: Path is a file, relative to the document.
                                  Only the pando command reads it.
                                type: string
                              secret:
                                description: Secret contains values under its keys.
                                properties:
                                  key:
                                    description: Key is the one key to read. Without
                                      it, all are read.
                                    type: string
                                  name:
                                    description: Name is the name of an object in
                                      the Addon's namespace.
                                    maxLength: 253
                                    minLength: 1
                                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                    type: string
                                required:
                                - name
                                type: object
                            type: object
                            x-kubernetes-validations:
                            - message: give either configMap or secret; only the pando
                                command reads a path
                              rule: '!has(self.path) && has(self.configMap) != has(self.secret)'
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - url
                      type: object
                    oci:
                      description: OCI is a folder or a file in an OCI artifact.
                      properties:
                        namespace:
                          description: Namespace is for the chart's objects that name
                            none, and is created if it is missing. It defaults to
                            kube-system.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        path:
                          description: Path is a folder or a file in the artifact.
                            It defaults to the top.
                          type: string
                        release:
                          description: Release is the chart's .Release.Name. It defaults
                            to the chart's name.
                          maxLength: 53
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        secretRef:
                          description: SecretRef names a Secret with username and
                            password, or with .dockerconfigjson.
                          properties:
                            name:
                              description: Name is the name of a Secret in the Cluster's
                                namespace.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              type: string
                          required:
                          - name
                          type: object
                        takeOver:
                          description: TakeOver adopts and retires a Helm release
                            of the same name. Without it, such a release is an error.
                          type: boolean
                        url:
                          description: URL is oci://REGISTRY/NAME:TAG or oci://REGISTRY/NAME@DIGEST.
                          maxLength: 2048
                          pattern: ^oci://
                          type: string
                        values:
                          description: Values are the chart's values. They are laid
                            over ValuesFrom.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        valuesFrom:
                          description: ValuesFrom has files of values for the chart,
                            which are merged in order.
                          items:
                            description: ValuesSource is a file of values in a ConfigMap,
                              in a Secret or at a path.
                            properties:
                              configMap:
                                description: ConfigMap contains values under its keys.
                                properties:
                                  key:
                                    description: Key is the one key to read. Without
                                      it, all are read.
                                    type: string
                                  name:
                                    description: Name is the name of an object in
                                      the Addon's namespace.
                                    maxLength: 253
                                    minLength: 1
                                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                    type: string
                                required:
                                - name
                                type: object
                              path:
                                description: Path is a file, relative to the document.
                                  Only the pando command reads it.
                                type: string
                              secret:
                                description: Secret contains values under its keys.
                                properties:
                                  key:
                                    description: Key is the one key to read. Without
                                      it, all are read.
                                    type: string
                                  name:
                                    description: Name is the name of an object in
                                      the Addon's namespace.
                                    maxLength: 253
                                    minLength: 1
                                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                    type: string
                                required:
                                - name
                                type: object
                            type: object
                            x-kubernetes-validations:
                            - message: give either configMap or secret; only the pando
                                command reads a path
                              rule: '!has(self.path) && has(self.configMap) != has(self.secret)'
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - url
                      type: object
                    path:
                      description: Path is a kustomization, a chart, a folder or a
                        file, relative to the document. Only the pando command reads
                        it.
                      type: string
                    secret:
                      description: Secret contains manifests under its keys.
                      properties:
                        key:
                          description: Key is the one key to read. Without it, all
                            are read.
                          type: string
                        name:
                          description: Name is the name of an object in the Addon's
                            namespace.
                          maxLength: 253
                          minLength: 1
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    sha256:
                      description: SHA256 is the checksum of what the URL serves.
                      pattern: ^[0-9a-fA-F]{64}$
                      type: string
                    url:
                      description: URL must be on a host that downloadHosts in the
                        operator's config allows.
                      pattern: ^https?://
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: give exactly one of configMap, secret, url, chart, git
                      and oci
                    rule: '[has(self.configMap), has(self.secret), has(self.url),
                      has(self.chart), has(self.git), has(self.oci), has(self.path)].exists_one(set,
                      set)'
                  - message: only the pando command reads a path; use git, oci or
                      configMap
                    rule: '!has(self.path)'
                  - message: url and sha256 go together
                    rule: has(self.url) == has(self.sha256)
                maxItems: 64
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              vars:
                additionalProperties:
                  type: string
                description: |-
                  Vars turns on ${NAME} in the manifests and in charts' values, where ${CLUSTER_NAME} is the cluster's name.
                  An undefined name is an error, and $${NAME} stands for the text ${NAME}.
                type: object
            required:
            - clusterSelector
            - sources
            type: object
          status:
            default:
              observedGeneration: 0
            description: Status is written by the operator.
            properties:
              clusters:
                description: Clusters lists the selected clusters, and those from
                  which the objects are being removed.
                items:
                  description: AddonClusterStatus is an Addon's state on one cluster.
                  properties:
                    jobs:
                      description: Jobs identifies the Jobs with a TTL that have been
                        created there, and so are not created again.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: set
                    lastGoodRevision:
                      description: LastGoodRevision is what rollbackOnFailure would
                        return the cluster to.
                      type: string
                    message:
                      description: Message says what the cluster waits for, why it
                        has failed, or what pruning has kept.
                      type: string
                    name:
                      description: Name is the name of the cluster.
                      type: string
                    reason:
                      description: Reason is ClusterPaused if that keeps the cluster
                        in its state, and RunFailed if the last run there has failed.
                      type: string
                    revision:
                      description: Revision is the last revision that was sent to
                        the cluster, if any was.
                      type: string
                    state:
                      description: State is Pending, Progressing, Ready, Failed, RollingBack,
                        RolledBack or Removing.
                      type: string
                  required:
                  - name
                  - state
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              conditions:
                description: Conditions has Ready and, while that is false, Reconciling
                  or Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              ready:
                description: Ready counts the clusters that are ready at Revision,
                  and the selected ones, as in 3/5.
                type: string
              resolved:
                description: Resolved says what each chart, Git ref and OCI tag stands
                  for at Revision.
                items:
                  description: AddonResolvedSource is what a chart, a Git ref or an
                    OCI tag stood for when it was last read.
                  properties:
                    digest:
                      description: Digest is the commit ID, the digest of the OCI
                        artifact, or that of the chart's files.
                      type: string
                    kind:
                      description: Kind is Chart, Git or OCI.
                      type: string
                    url:
                      description: URL is the source's, without any login or query.
                      type: string
                    version:
                      description: Version is the chart's version, or the Git ref.
                      type: string
                  required:
                  - digest
                  - kind
                  - url
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              revision:
                description: Revision identifies the content of the sources.
                type: string
              rolledBack:
                description: RolledBack is set while Revision is held back, because
                  a wave failed and was rolled back.
                properties:
                  message:
                    description: Message names a cluster on which it failed, and the
                      cause.
                    type: string
                  revision:
                    description: Revision is the one that failed.
                    type: string
                required:
                - message
                - revision
                type: object
              sources:
                description: |-
                  Sources lists the ConfigMaps and Secrets that this status describes, with the versions that were read.
                  Changing one does not change the Addon's generation, so a client that waits for the change must check here.
                items:
                  description: AddonSourceStatus is the version of a ConfigMap or
                    a Secret that the operator has read.
                  properties:
                    kind:
                      description: Kind is ConfigMap or Secret.
                      type: string
                    name:
                      description: Name is the name of an object in the Addon's namespace.
                      type: string
                    resourceVersion:
                      description: ResourceVersion is the version of the object that
                        was read. It is empty if there was none.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name may have at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
