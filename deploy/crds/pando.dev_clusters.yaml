---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: clusters.pando.dev
spec:
  group: pando.dev
  names:
    kind: Cluster
    listKind: ClusterList
    plural: clusters
    shortNames:
    - pcl
    singular: cluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.readyHosts
      name: Hosts
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Status
      type: string
    - jsonPath: .status.lastBackup.time
      name: Backup
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.certificatesExpire
      name: Certificates
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Cluster declares a Kubernetes cluster on hosts that are reached over SSH.
          Whoever can write one has root on its hosts.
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
            description: ClusterSpec is the desired state of the cluster.
            properties:
              addons:
                description: Addons are manifests that are applied to the cluster,
                  in order.
                items:
                  description: ClusterAddon is a set of manifests that belongs to
                    a cluster. It has Manifests, a URL or Sources.
                  properties:
                    manifests:
                      description: Manifests is YAML text.
                      type: string
                    name:
                      description: Name identifies the addon. Its ApplySet is named
                        pando-addon-NAME.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    sha256:
                      description: SHA256 is the checksum of what the URL serves.
                      pattern: ^[0-9a-f]{64}$
                      type: string
                    sources:
                      description: 'Sources are as in an Addon: charts, Git repositories,
                        OCI artifacts and more, in order.'
                      items:
                        description: AddonSource is one place that manifests come
                          from.
                        properties:
                          chart:
                            description: Chart is a Helm chart.
                            properties:
                              namespace:
                                description: Namespace is for the chart's objects
                                  that name none, and is created if it is missing.
                                  It defaults to kube-system.
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                type: string
                              path:
                                description: Path is a folder or an archive, relative
                                  to the document, in place of URL. Only the pando
                                  command reads it.
                                type: string
                              release:
                                description: Release is the chart's .Release.Name.
                                  It defaults to the chart's name.
                                maxLength: 53
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                              secretRef:
                                description: SecretRef names a Secret with username
                                  and password, or with .dockerconfigjson.
                                properties:
                                  name:
                                    description: Name is the name of a Secret in the
                                      Cluster's namespace.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                    type: string
                                required:
                                - name
                                type: object
                              takeOver:
                                description: TakeOver adopts and retires a Helm release
                                  of the same name. Without it, such a release is
                                  an error.
                                type: boolean
                              url:
                                description: URL is oci://REFERENCE, REPOSITORY_URL/NAME
                                  or the URL of an archive.
                                maxLength: 2048
                                type: string
                              values:
                                description: Values are the chart's values. They are
                                  laid over ValuesFrom.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              valuesFrom:
                                description: ValuesFrom has files of values for the
                                  chart, which are merged in order.
                                items:
                                  description: ValuesSource is a file of values in
                                    a ConfigMap, in a Secret or at a path.
                                  properties:
                                    configMap:
                                      description: ConfigMap contains values under
                                        its keys.
                                      properties:
                                        key:
                                          description: Key is the one key to read.
                                            Without it, all are read.
                                          type: string
                                        name:
                                          description: Name is the name of an object
                                            in the Addon's namespace.
                                          maxLength: 253
                                          minLength: 1
                                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    path:
                                      description: Path is a file, relative to the
                                        document. Only the pando command reads it.
                                      type: string
                                    secret:
                                      description: Secret contains values under its
                                        keys.
                                      properties:
                                        key:
                                          description: Key is the one key to read.
                                            Without it, all are read.
                                          type: string
                                        name:
                                          description: Name is the name of an object
                                            in the Addon's namespace.
                                          maxLength: 253
                                          minLength: 1
                                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                          type: string
                                      required:
                                      - name
                                      type: object
                                  type: object
                                  x-kubernetes-validations:
                                  - message: give either configMap or secret; only
                                      the pando command reads a path
                                    rule: '!has(self.path) && has(self.configMap)
                                      != has(self.secret)'
                                maxItems: 8
                                type: array
                                x-kubernetes-list-type: atomic
                              version:
                                description: Version is a version, or a range such
                                  as ^1.2. It defaults to the newest.
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: needs a url that starts with oci://, https://
                                or http://; only the pando command reads a local chart
                              rule: '!has(self.path) && has(self.url) && (self.url.startsWith(''oci://'')
                                || self.url.startsWith(''https://'') || self.url.startsWith(''http://''))'
                          configMap:
                            description: ConfigMap contains manifests under its keys.
                            properties:
                              key:
                                description: Key is the one key to read. Without it,
                                  all are read.
                                type: string
                              name:
                                description: Name is the name of an object in the
                                  Addon's namespace.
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
                                description: Namespace is for the chart's objects
                                  that name none, and is created if it is missing.
                                  It defaults to kube-system.
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                type: string
                              path:
                                description: Path is a folder or a file in the repository.
                                  It defaults to the top.
                                type: string
                              ref:
                                description: Ref is a branch, a tag or a full commit
                                  ID. It defaults to the repository's default branch.
                                type: string
                              release:
                                description: Release is the chart's .Release.Name.
                                  It defaults to the chart's name.
                                maxLength: 53
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                              secretRef:
                                description: SecretRef names a Secret with username
                                  and password or, for SSH, with ssh-privatekey and
                                  known_hosts.
                                properties:
                                  name:
                                    description: Name is the name of a Secret in the
                                      Cluster's namespace.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                    type: string
                                required:
                                - name
                                type: object
                              takeOver:
                                description: TakeOver adopts and retires a Helm release
                                  of the same name. Without it, such a release is
                                  an error.
                                type: boolean
                              url:
                                description: URL is https://HOST/PATH, ssh://USER@HOST/PATH
                                  or USER@HOST:PATH.
                                maxLength: 2048
                                pattern: ^(https?://|ssh://|[A-Za-z0-9._-]+@[A-Za-z0-9.-]+:)
                                type: string
                              values:
                                description: Values are the chart's values. They are
                                  laid over ValuesFrom.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              valuesFrom:
                                description: ValuesFrom has files of values for the
                                  chart, which are merged in order.
                                items:
                                  description: ValuesSource is a file of values in
                                    a ConfigMap, in a Secret or at a path.
                                  properties:
                                    configMap:
                                      description: ConfigMap contains values under
                                        its keys.
                                      properties:
                                        key:
                                          description: Key is the one key to read.
                                            Without it, all are read.
                                          type: string
                                        name:
                                          description: Name is the name of an object
                                            in the Addon's namespace.
                                          maxLength: 253
                                          minLength: 1
                                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    path:
                                      description: Path is a file, relative to the
                                        document. Only the pando command reads it.
                                      type: string
                                    secret:
                                      description: Secret contains values under its
                                        keys.
                                      properties:
                                        key:
                                          description: Key is the one key to read.
                                            Without it, all are read.
                                          type: string
                                        name:
                                          description: Name is the name of an object
                                            in the Addon's namespace.
                                          maxLength: 253
                                          minLength: 1
                                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                          type: string
                                      required:
                                      - name
                                      type: object
                                  type: object
                                  x-kubernetes-validations:
                                  - message: give either configMap or secret; only
                                      the pando command reads a path
                                    rule: '!has(self.path) && has(self.configMap)
                                      != has(self.secret)'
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
                                description: Namespace is for the chart's objects
                                  that name none, and is created if it is missing.
                                  It defaults to kube-system.
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                type: string
                              path:
                                description: Path is a folder or a file in the artifact.
                                  It defaults to the top.
                                type: string
                              release:
                                description: Release is the chart's .Release.Name.
                                  It defaults to the chart's name.
                                maxLength: 53
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                              secretRef:
                                description: SecretRef names a Secret with username
                                  and password, or with .dockerconfigjson.
                                properties:
                                  name:
                                    description: Name is the name of a Secret in the
                                      Cluster's namespace.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                    type: string
                                required:
                                - name
                                type: object
                              takeOver:
                                description: TakeOver adopts and retires a Helm release
                                  of the same name. Without it, such a release is
                                  an error.
                                type: boolean
                              url:
                                description: URL is oci://REGISTRY/NAME:TAG or oci://REGISTRY/NAME@DIGEST.
                                maxLength: 2048
                                pattern: ^oci://
                                type: string
                              values:
                                description: Values are the chart's values. They are
                                  laid over ValuesFrom.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              valuesFrom:
                                description: ValuesFrom has files of values for the
                                  chart, which are merged in order.
                                items:
                                  description: ValuesSource is a file of values in
                                    a ConfigMap, in a Secret or at a path.
                                  properties:
                                    configMap:
                                      description: ConfigMap contains values under
                                        its keys.
                                      properties:
                                        key:
                                          description: Key is the one key to read.
                                            Without it, all are read.
                                          type: string
                                        name:
                                          description: Name is the name of an object
                                            in the Addon's namespace.
                                          maxLength: 253
                                          minLength: 1
                                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    path:
                                      description: Path is a file, relative to the
                                        document. Only the pando command reads it.
                                      type: string
                                    secret:
                                      description: Secret contains values under its
                                        keys.
                                      properties:
                                        key:
                                          description: Key is the one key to read.
                                            Without it, all are read.
                                          type: string
                                        name:
                                          description: Name is the name of an object
                                            in the Addon's namespace.
                                          maxLength: 253
                                          minLength: 1
                                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                          type: string
                                      required:
                                      - name
                                      type: object
                                  type: object
                                  x-kubernetes-validations:
                                  - message: give either configMap or secret; only
                                      the pando command reads a path
                                    rule: '!has(self.path) && has(self.configMap)
                                      != has(self.secret)'
                                maxItems: 8
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - url
                            type: object
                          path:
                            description: Path is a kustomization, a chart, a folder
                              or a file, relative to the document. Only the pando
                              command reads it.
                            type: string
                          secret:
                            description: Secret contains manifests under its keys.
                            properties:
                              key:
                                description: Key is the one key to read. Without it,
                                  all are read.
                                type: string
                              name:
                                description: Name is the name of an object in the
                                  Addon's namespace.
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
                            description: URL must be on a host that downloadHosts
                              in the operator's config allows.
                            pattern: ^https?://
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: give exactly one of configMap, secret, url, chart,
                            git and oci
                          rule: '[has(self.configMap), has(self.secret), has(self.url),
                            has(self.chart), has(self.git), has(self.oci), has(self.path)].exists_one(set,
                            set)'
                        - message: only the pando command reads a path; use git, oci
                            or configMap
                          rule: '!has(self.path)'
                        - message: url and sha256 go together
                          rule: has(self.url) == has(self.sha256)
                      maxItems: 16
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    state:
                      description: State is present (the default), or absent to delete
                        the addon's objects.
                      enum:
                      - present
                      - absent
                      type: string
                    url:
                      description: URL is where the manifests are fetched from. It
                        needs SHA256.
                      pattern: ^https?://
                      type: string
                    vars:
                      additionalProperties:
                        type: string
                      description: Vars turns on ${NAME} in the manifests and in charts'
                        values, as in an Addon.
                      type: object
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: needs either manifests or url, or else sources
                    rule: self.?state.orValue('present') == 'absent' || [has(self.manifests),
                      has(self.url), has(self.sources)].exists_one(set, set)
                  - message: url and sha256 go together
                    rule: self.?state.orValue('present') == 'absent' || has(self.url)
                      == has(self.sha256)
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              backup:
                description: Backup has the operator take backups on a schedule.
                properties:
                  keep:
                    description: Keep is how many backups are kept. It defaults to
                      7.
                    format: int32
                    minimum: 1
                    type: integer
                  recipients:
                    description: Recipients are the age public keys to encrypt to.
                      The operator cannot read what it has written.
                    items:
                      maxLength: 4096
                      type: string
                    maxItems: 20
                    minItems: 1
                    type: array
                    x-kubernetes-validations:
                    - message: must be age public keys, which start with age1
                      rule: self.all(key, key.startsWith('age1'))
                  s3:
                    description: S3 is the store. Without it, backups go to the operator's
                      --backup-dir.
                    properties:
                      bucket:
                        description: Bucket must exist.
                        minLength: 3
                        type: string
                      endpoint:
                        description: Endpoint is the store's URL, with no path. Its
                          host must be among downloadHosts in the operator's config.
                        pattern: ^https?://[^/@?#]+/?$
                        type: string
                      prefix:
                        description: Prefix is a folder in the bucket. Backups go
                          below it, into NAMESPACE/NAME.
                        type: string
                      region:
                        description: Region defaults to the one in the name of an
                          Amazon endpoint, and else to us-east-1.
                        type: string
                      secretRef:
                        description: |-
                          SecretRef names a Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN for temporary keys,
                          and ca.crt for a private CA.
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
                      virtualHosted:
                        description: |-
                          VirtualHosted calls BUCKET.HOST, for a store that does not accept the bucket in the path.
                          downloadHosts must allow that name.
                        type: boolean
                    required:
                    - bucket
                    - endpoint
                    - secretRef
                    type: object
                  schedule:
                    description: Schedule is a cron expression in UTC, such as "0
                      3 * * *", or one such as @daily or "@every 6h".
                    maxLength: 128
                    type: string
                    x-kubernetes-validations:
                    - message: must be five cron fields, or such as @daily or @every
                        6h
                      rule: self.matches('^(@(yearly|annually|monthly|weekly|daily|midnight|hourly|every
                        [0-9][0-9.hms]*[hms])|[0-9*?][^ ]*( +[^ ]+){4})$')
                required:
                - recipients
                - schedule
                type: object
              cloudProvider:
                description: CloudProvider is external if a cloud controller manager
                  initializes the Nodes.
                enum:
                - external
                type: string
              components:
                description: Components pins the versions of what runs on every host
                  beside Kubernetes.
                properties:
                  cniPlugins:
                    description: CNIPlugins is a release of containernetworking/plugins,
                      such as 1.10.0. Changing it restarts nothing.
                    pattern: ^v?[0-9]+[.][0-9]+[.][0-9]+$
                    type: string
                  containerd:
                    description: Containerd is a release such as 2.3.8. A node is
                      drained for another minor version, but not for a patch.
                    pattern: ^v?[0-9]+[.][0-9]+[.][0-9]+$
                    type: string
                  haproxy:
                    description: HAProxy is a release such as 3.2.27, for each node's
                      proxy to the API servers.
                    pattern: ^v?[0-9]+[.][0-9]+[.][0-9]+$
                    type: string
                  runc:
                    description: Runc is a release such as 1.5.4. Changing it restarts
                      nothing.
                    pattern: ^v?[0-9]+[.][0-9]+[.][0-9]+$
                    type: string
                type: object
              controlPlaneEndpoint:
                description: |-
                  ControlPlaneEndpoint is an external load balancer in front of the API servers.
                  Without one, each node reaches them through an HAProxy of its own.
                properties:
                  host:
                    description: Host is an IP address or a DNS name.
                    maxLength: 253
                    minLength: 1
                    type: string
                  port:
                    default: 6443
                    description: Port is the TCP port.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                required:
                - host
                type: object
              deletionPolicy:
                description: DeletionPolicy says what the operator does to the hosts
                  when this resource is deleted. It defaults to Retain.
                enum:
                - Retain
                - Reset
                type: string
              directTransfer:
                description: |-
                  DirectTransfer sends every host its programs and images over SSH. By default each is sent once, and hosts pass
                  it on to one another, checked by digest but not encrypted.
                type: boolean
              encryptSecrets:
                description: |-
                  EncryptSecrets encrypts Secrets in etcd with a key that Pando makes. It defaults to true, and can be switched
                  on later, but not off.
                type: boolean
              etcd:
                description: |-
                  Etcd says where the cluster keeps its data: by default on the hosts with the etcd role or, if there
                  are none, on the control planes.
                properties:
                  external:
                    description: External names an etcd that someone else runs.
                    properties:
                      caFile:
                        description: CAFile contains the CA to trust.
                        type: string
                      certFile:
                        description: CertFile contains the API server's client certificate.
                        type: string
                      endpoints:
                        description: Endpoints are the URLs of its members.
                        items:
                          pattern: ^https?://
                          type: string
                        minItems: 1
                        type: array
                      keyFile:
                        description: KeyFile contains that certificate's key.
                        type: string
                    required:
                    - endpoints
                    type: object
                  version:
                    description: Version pins the tag of a stacked etcd's image, such
                      as 3.6.5-0. By default it follows Kubernetes.
                    type: string
                type: object
                x-kubernetes-validations:
                - message: version is that of a stacked etcd, and does not go with
                    external
                  rule: '!has(self.version) || !has(self.external)'
              files:
                description: Files are put on the hosts before Kubernetes starts.
                items:
                  description: File is a file on the hosts, such as an audit policy.
                  properties:
                    content:
                      description: Content is plain text, and is visible to anyone
                        who can read the Cluster.
                      type: string
                    mode:
                      description: Mode is in octal, and defaults to "0600".
                      pattern: ^0?[0-7]{3}$
                      type: string
                    path:
                      description: Path is absolute. A file that an API server flag
                        names is mounted into the API server.
                      pattern: ^/.
                      type: string
                    roles:
                      description: 'Roles selects the hosts that get the file: by
                        default, all.'
                      items:
                        description: Role is what a host does in a cluster.
                        enum:
                        - control-plane
                        - worker
                        - etcd
                        type: string
                      type: array
                    secretRef:
                      description: SecretRef takes the content from a Secret instead.
                      properties:
                        key:
                          description: Key may be left out if the Secret has only
                            one, or has one that is named like the file.
                          maxLength: 253
                          type: string
                        name:
                          description: Name is the name of the Secret.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                  required:
                  - path
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - path
                x-kubernetes-list-type: map
              healing:
                description: Healing lets the operator act on nodes that stay unhealthy.
                properties:
                  after:
                    description: |-
                      After is how long a node is unhealthy before the first action, and how long each action has to work.
                      It defaults to 5m.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 1s
                      rule: duration(self) >= duration('1s')
                  enabled:
                    description: Enabled turns healing on.
                    type: boolean
                  maxActions:
                    description: MaxActions is how many restarts, repairs and spares
                      there may be within Window. It defaults to 6.
                    format: int32
                    maximum: 100
                    minimum: 1
                    type: integer
                  maxUnhealthy:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      MaxUnhealthy is how many nodes may be down for healing to go on: a number, or a percentage,
                      which is rounded down but to no less than 1. It defaults to 40%.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be from 1 to 5000, or from 1% to 100%
                      rule: 'type(self) == int ? self >= 1 && self <= 5000 : self.matches(''^([1-9][0-9]?|100)%$'')'
                  window:
                    description: Window defaults to 24h.
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 1s
                      rule: duration(self) >= duration('1s')
                type: object
                x-kubernetes-validations:
                - message: window must be at least as long as after
                  rule: duration(self.?window.orValue('24h')) >= duration(self.?after.orValue('5m'))
              hosts:
                description: Hosts are the cluster's machines.
                items:
                  description: Host is one machine.
                  properties:
                    address:
                      description: 'Address is where SSH reaches the host: an IP address,
                        a DNS name or an alias in ~/.ssh/config.'
                      minLength: 1
                      type: string
                    internalAddress:
                      description: InternalAddress is the host's IP address or DNS
                        name on the network over which nodes talk, if it differs.
                      type: string
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels are kept on the Node. A label that is removed
                        here is removed from the Node.
                      type: object
                    name:
                      description: Name becomes the Node's name.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    pool:
                      description: Pool names an entry of spec.pools, whose settings
                        the host gets.
                      type: string
                    roles:
                      description: Roles lists any of control-plane, worker and etcd.
                      items:
                        description: Role is what a host does in a cluster.
                        enum:
                        - control-plane
                        - worker
                        - etcd
                        type: string
                      maxItems: 3
                      type: array
                    ssh:
                      description: SSH overrides parts of the cluster's settings.
                      properties:
                        bastion:
                          description: Bastion is a host to jump through.
                          properties:
                            address:
                              description: Address is an IP address or a DNS name.
                              type: string
                            port:
                              description: Port defaults to 22.
                              format: int32
                              maximum: 65535
                              minimum: 1
                              type: integer
                            user:
                              description: User defaults as a host's does.
                              type: string
                          required:
                          - address
                          type: object
                        port:
                          description: Port defaults to 22.
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                        secretRef:
                          description: SecretRef names the Secret from which the operator
                            takes ssh-privatekey and known_hosts. It defaults to NAME-ssh.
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
                        user:
                          description: User is root, or a user who may sudo. It defaults
                            to root.
                          type: string
                      type: object
                    state:
                      description: State is present (the default), absent or spare.
                      enum:
                      - present
                      - absent
                      - spare
                      type: string
                    taints:
                      description: Taints are kept on the Node. A taint that is removed
                        here is removed from the Node.
                      items:
                        description: Taint keeps pods off a Node.
                        properties:
                          effect:
                            description: Effect is what happens to pods that do not
                              tolerate it.
                            enum:
                            - NoSchedule
                            - PreferNoSchedule
                            - NoExecute
                            type: string
                          key:
                            description: Key is what a toleration names.
                            type: string
                          value:
                            description: Value may be empty.
                            type: string
                        required:
                        - effect
                        - key
                        type: object
                      type: array
                  required:
                  - address
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: 'needs roles: any of control-plane, worker and etcd'
                    rule: has(self.roles) && size(self.roles) > 0 || self.?state.orValue('present')
                      == 'absent'
                maxItems: 5000
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: needs a host with the control-plane role that is present
                  rule: self.exists(h, h.?state.orValue('present') == 'present' &&
                    has(h.roles) && 'control-plane' in h.roles)
              interval:
                description: Interval is how often the operator reconciles the cluster.
                  It defaults to 1m.
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at least 1s
                  rule: duration(self) >= duration('1s')
              kubeadm:
                description: Kubeadm is upstream configuration, merged over Pando's
                  defaults.
                properties:
                  clusterConfiguration:
                    description: ClusterConfiguration has the fields of kubeadm.k8s.io/v1beta4.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  kubeProxyConfiguration:
                    description: KubeProxyConfiguration has the fields of kubeproxy.config.k8s.io/v1alpha1.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  kubeletConfiguration:
                    description: KubeletConfiguration has the fields of kubelet.config.k8s.io/v1beta1.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              localhostAPI:
                description: |-
                  LocalhostAPI makes the API answer on 127.0.0.1:6443 of every node, as it does in a cluster that Kubespray built.
                  It does not go with a controlPlaneEndpoint.
                type: boolean
              network:
                default:
                  plugin: bridge
                  podCIDR: 10.244.0.0/16
                  serviceCIDR: 10.96.0.0/12
                description: Network sets up the pod and Service networks.
                properties:
                  apiAddress:
                    description: |-
                      APIAddress is an unused IPv4 address on the control planes' network, at which clients reach the API
                      whichever of them is up.
                    maxLength: 15
                    type: string
                    x-kubernetes-validations:
                    - message: must be an IPv4 address such as 192.0.2.100
                      rule: isIP(self) && ip(self).family() == 4
                  ipv6:
                    description: IPv6 gives pods and Services IPv6 addresses too.
                      It cannot change on a running cluster.
                    properties:
                      podCIDR:
                        description: PodCIDR is the range of the pods, such as fd00:10:244::/56.
                          Each node takes a /64 of it.
                        maxLength: 43
                        type: string
                        x-kubernetes-validations:
                        - message: must be an IPv6 range such as fd00:10:244::/56
                          rule: isCIDR(self) && cidr(self).ip().family() == 6 && cidr(self)
                            == cidr(self).masked()
                      serviceCIDR:
                        description: ServiceCIDR is the range of the Services, such
                          as fd00:10:96::/112.
                        maxLength: 43
                        type: string
                        x-kubernetes-validations:
                        - message: must be an IPv6 range between a /108 and a /124,
                            such as fd00:10:96::/112
                          rule: isCIDR(self) && cidr(self).ip().family() == 6 && cidr(self)
                            == cidr(self).masked() && cidr(self).prefixLength() >=
                            108 && cidr(self).prefixLength() <= 124
                    required:
                    - podCIDR
                    - serviceCIDR
                    type: object
                    x-kubernetes-validations:
                    - message: podCIDR and serviceCIDR must not overlap
                      rule: '!cidr(self.podCIDR).containsCIDR(cidr(self.serviceCIDR))
                        && !cidr(self.serviceCIDR).containsCIDR(cidr(self.podCIDR))'
                  loadBalancer:
                    description: LoadBalancer serves Services of type LoadBalancer.
                    properties:
                      addresses:
                        description: Addresses are unused addresses on the nodes'
                          network. Each is an address, a CIDR, or FIRST-LAST.
                        items:
                          maxLength: 91
                          type: string
                        maxItems: 64
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - addresses
                    type: object
                  plugin:
                    default: bridge
                    description: Plugin is the pod network.
                    enum:
                    - bridge
                    - vxlan
                    - none
                    type: string
                  podCIDR:
                    default: 10.244.0.0/16
                    description: PodCIDR is the range of the pods. Each node takes
                      a /24 of it.
                    maxLength: 18
                    type: string
                    x-kubernetes-validations:
                    - message: must be an IPv4 range such as 10.244.0.0/16
                      rule: isCIDR(self) && cidr(self).ip().family() == 4 && cidr(self)
                        == cidr(self).masked()
                  policy:
                    description: Policy enforces NetworkPolicy, with kube-network-policies.
                    type: boolean
                  proxyMode:
                    description: 'ProxyMode is kube-proxy''s mode: nftables (the default),
                      iptables or ipvs.'
                    enum:
                    - iptables
                    - nftables
                    - ipvs
                    type: string
                  serviceCIDR:
                    default: 10.96.0.0/12
                    description: ServiceCIDR is the range of the Services.
                    maxLength: 18
                    type: string
                    x-kubernetes-validations:
                    - message: must be an IPv4 range between a /12 and a /28, such
                        as 10.96.0.0/12
                      rule: isCIDR(self) && cidr(self).ip().family() == 4 && cidr(self)
                        == cidr(self).masked() && cidr(self).prefixLength() >= 12
                        && cidr(self).prefixLength() <= 28
                type: object
                x-kubernetes-validations:
                - message: podCIDR and serviceCIDR must not overlap
                  rule: '!cidr(self.podCIDR).containsCIDR(cidr(self.serviceCIDR))
                    && !cidr(self.serviceCIDR).containsCIDR(cidr(self.podCIDR))'
              paused:
                description: 'Paused stops the operator: it then does not even log
                  in to the hosts.'
                type: boolean
              pools:
                description: Pools hold the settings of groups of hosts.
                items:
                  description: Pool holds the settings of a group of hosts. A change
                    to it affects only those hosts.
                  properties:
                    files:
                      description: Files are put on the pool's hosts. One replaces
                        the file of spec.files that has the same path.
                      items:
                        description: File is a file on the hosts, such as an audit
                          policy.
                        properties:
                          content:
                            description: Content is plain text, and is visible to
                              anyone who can read the Cluster.
                            type: string
                          mode:
                            description: Mode is in octal, and defaults to "0600".
                            pattern: ^0?[0-7]{3}$
                            type: string
                          path:
                            description: Path is absolute. A file that an API server
                              flag names is mounted into the API server.
                            pattern: ^/.
                            type: string
                          roles:
                            description: 'Roles selects the hosts that get the file:
                              by default, all.'
                            items:
                              description: Role is what a host does in a cluster.
                              enum:
                              - control-plane
                              - worker
                              - etcd
                              type: string
                            type: array
                          secretRef:
                            description: SecretRef takes the content from a Secret
                              instead.
                            properties:
                              key:
                                description: Key may be left out if the Secret has
                                  only one, or has one that is named like the file.
                                maxLength: 253
                                type: string
                              name:
                                description: Name is the name of the Secret.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                            required:
                            - name
                            type: object
                        required:
                        - path
                        type: object
                      maxItems: 256
                      type: array
                      x-kubernetes-list-map-keys:
                      - path
                      x-kubernetes-list-type: map
                    kernelModules:
                      description: KernelModules are loaded at once, and at each boot.
                      items:
                        type: string
                      type: array
                    kubeletConfiguration:
                      description: KubeletConfiguration is a JSON merge patch on spec.kubeadm.kubeletConfiguration.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels are kept on each Node of the pool. A host's
                        own label of the same key wins.
                      type: object
                    name:
                      description: Name is what a host's pool field refers to.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    sysctls:
                      additionalProperties:
                        description: SysctlValue is text, or a whole number of up
                          to 64 bits.
                        x-kubernetes-int-or-string: true
                      description: Sysctls are set at once, and at each boot. One
                        that is removed here keeps its value until the host reboots.
                      type: object
                    taints:
                      description: Taints are kept on each Node of the pool. A host's
                        own taint of the same key and effect wins.
                      items:
                        description: Taint keeps pods off a Node.
                        properties:
                          effect:
                            description: Effect is what happens to pods that do not
                              tolerate it.
                            enum:
                            - NoSchedule
                            - PreferNoSchedule
                            - NoExecute
                            type: string
                          key:
                            description: Key is what a toleration names.
                            type: string
                          value:
                            description: Value may be empty.
                            type: string
                        required:
                        - effect
                        - key
                        type: object
                      type: array
                  required:
                  - name
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              proxy:
                description: Proxy is the HTTP proxy through which hosts pull images.
                properties:
                  http:
                    description: HTTP is the proxy's URL for http:// requests.
                    type: string
                  https:
                    description: HTTPS is the proxy's URL for https:// requests.
                    type: string
                  noProxy:
                    description: NoProxy lists names and ranges to reach directly,
                      beside loopback and the cluster's own ranges.
                    items:
                      type: string
                    type: array
                type: object
              registries:
                description: Registries sets mirrors and logins for image registries.
                items:
                  description: Registry sets mirrors and a login for one image registry.
                  properties:
                    ca:
                      description: CA contains PEM certificates to trust for the registry
                        and its mirrors.
                      type: string
                    mirrors:
                      description: Mirrors are URLs that are tried, in order, before
                        the registry itself.
                      items:
                        pattern: ^https?://
                        type: string
                      type: array
                    name:
                      description: Name is the registry as images name it, such as
                        docker.io.
                      type: string
                    secretRef:
                      description: |-
                        SecretRef names a Secret with username and password, or with .dockerconfigjson. Every pod can pull with it,
                        and it is also offered to the mirrors.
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
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              signKubeletCertificates:
                description: |-
                  SignKubeletCertificates has the cluster's CA sign each kubelet's serving certificate, as metrics-server needs.
                  Control planes approve one only for its node's name and its host's addresses.
                type: boolean
              ssh:
                description: SSH says how to reach every host. A host may override
                  any part.
                properties:
                  bastion:
                    description: Bastion is a host to jump through.
                    properties:
                      address:
                        description: Address is an IP address or a DNS name.
                        type: string
                      port:
                        description: Port defaults to 22.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      user:
                        description: User defaults as a host's does.
                        type: string
                    required:
                    - address
                    type: object
                  port:
                    description: Port defaults to 22.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                  secretRef:
                    description: SecretRef names the Secret from which the operator
                      takes ssh-privatekey and known_hosts. It defaults to NAME-ssh.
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
                  user:
                    description: User is root, or a user who may sudo. It defaults
                      to root.
                    type: string
                type: object
              upgrade:
                description: Upgrade says how changes of version and of the kubelet's
                  settings are rolled out to the workers.
                properties:
                  maxUnavailable:
                    description: MaxUnavailable is how many workers are updated at
                      once. It defaults to 1.
                    format: int32
                    minimum: 1
                    type: integer
                  rebootIfNeeded:
                    description: RebootIfNeeded has each run drain and reboot the
                      hosts that ask for it, as after a kernel update.
                    type: boolean
                type: object
              version:
                description: Version is the Kubernetes version, such as v1.37.3.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a release of Kubernetes v1.33 to v1.37, such as
                    v1.37.3
                  rule: self.matches('^v1[.](33|34|35|36|37)[.](0|[1-9][0-9]{0,2})(-[0-9A-Za-z.-]+)?$')
            required:
            - hosts
            - version
            type: object
            x-kubernetes-validations:
            - message: backups are of a stacked etcd; back up an external one with
                its own tools
              rule: '!has(self.backup) || !self.?etcd.?external.hasValue()'
          status:
            default:
              observedGeneration: 0
            description: ClusterStatus is the cluster as the operator last observed
              it.
            properties:
              appliedGeneration:
                description: AppliedGeneration is the last generation that was applied
                  completely.
                format: int64
                type: integer
              certificatesExpire:
                description: CertificatesExpire is when the first of the control planes'
                  certificates expires, the CAs included.
                format: date-time
                type: string
              conditions:
                description: |-
                  Conditions has Ready, Available and Paused; Reconciling or Stalled while Ready is false;
                  and BackedUp with spec.backup.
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
              currentSteps:
                description: CurrentSteps are the steps in progress.
                items:
                  description: ClusterStep is one step of a plan, on a host or for
                    an addon.
                  properties:
                    action:
                      description: Action is the name of the action, as in `pando
                        cluster plan`.
                      type: string
                    addon:
                      description: Addon is set for an addon.
                      type: string
                    destroys:
                      description: Destroys says what is permanently lost.
                      type: string
                    host:
                      description: Host is unset for an addon.
                      type: string
                    reason:
                      description: Reason says why the step is needed.
                      type: string
                  required:
                  - action
                  type: object
                type: array
              healing:
                description: Healing is the state and history of the remediation of
                  unhealthy nodes.
                properties:
                  actions:
                    description: Actions are the latest that count towards the budget,
                      oldest first.
                    items:
                      description: HealingAction is one thing that healing did for
                        a host.
                      properties:
                        action:
                          description: Action is restart, configure or enlist-spare.
                          type: string
                        host:
                          description: Host is the unhealthy host.
                          type: string
                        time:
                          description: Time is when it began.
                          format: date-time
                          type: string
                      required:
                      - action
                      - host
                      - time
                      type: object
                    type: array
                  hosts:
                    description: Hosts are those that are unhealthy, or that a spare
                      was brought in for.
                    items:
                      description: HostHealing is a host that is unhealthy, or that
                        a spare was brought in for.
                      properties:
                        name:
                          description: Name is the name of the host.
                          type: string
                        spare:
                          description: Spare names the host that takes its place.
                          type: string
                        tried:
                          description: Tried lists the actions since the host was
                            last healthy.
                          items:
                            type: string
                          type: array
                        unhealthySince:
                          description: UnhealthySince is unset while too many nodes
                            are down, so that the wait starts again afterwards.
                          format: date-time
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                type: object
              holds:
                description: 'Holds are the blockers: problems that the operator cannot
                  get past until someone fixes them.'
                items:
                  description: ClusterProblem is something that the operator will
                    not or cannot fix.
                  properties:
                    host:
                      description: Host is unset if it is about the whole cluster.
                      type: string
                    reason:
                      description: Reason says what is wrong.
                      type: string
                    remedy:
                      description: Remedy says what to do.
                      type: string
                  required:
                  - reason
                  type: object
                type: array
              hosts:
                description: Hosts lists the hosts in the spec, and the Nodes that
                  are not in it.
                items:
                  description: HostStatus is one host.
                  properties:
                    address:
                      description: Address is where SSH reaches the host.
                      type: string
                    etcd:
                      description: Etcd is Healthy, Learner or Down for a member.
                      type: string
                    etcdSizeMiB:
                      description: EtcdSizeMiB is the size of the member's database,
                        rounded up.
                      format: int32
                      type: integer
                    internalAddress:
                      description: InternalAddress is where other nodes reach the
                        host.
                      type: string
                    name:
                      description: Name is the name of the Node.
                      type: string
                    state:
                      description: |-
                        State is Ready, NotReady, Unknown, Unreachable, Refused, Foreign, New, Installed, Joining, Leaving,
                        Absent, Spare or Unlisted.
                      type: string
                    version:
                      description: Version is the version of the kubelet.
                      type: string
                  required:
                  - name
                  - state
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              initialization:
                description: Initialization is for Cluster API. Its fields never change
                  back to false.
                properties:
                  controlPlaneInitialized:
                    description: ControlPlaneInitialized says that the API has answered.
                    type: boolean
                  provisioned:
                    description: Provisioned says that the cluster exists, and has
                      a controlPlaneEndpoint.
                    type: boolean
                type: object
              kubeconfigSecret:
                description: KubeconfigSecret names the Secret that contains an administrator's
                  kubeconfig under the key value.
                type: string
              lastBackup:
                description: LastBackup is the latest backup that succeeded.
                properties:
                  location:
                    description: Location is a path below the operator's --backup-dir,
                      or s3://BUCKET/KEY.
                    type: string
                  time:
                    description: Time is when it was taken.
                    format: date-time
                    type: string
                required:
                - location
                - time
                type: object
              notes:
                description: Notes are warnings, which block nothing.
                items:
                  description: ClusterProblem is something that the operator will
                    not or cannot fix.
                  properties:
                    host:
                      description: Host is unset if it is about the whole cluster.
                      type: string
                    reason:
                      description: Reason says what is wrong.
                      type: string
                    remedy:
                      description: Remedy says what to do.
                      type: string
                  required:
                  - reason
                  type: object
                type: array
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              pendingSteps:
                description: PendingSteps counts the steps that have yet to start.
                format: int32
                type: integer
              plan:
                description: Plan lists the first 50 pending steps.
                items:
                  description: ClusterStep is one step of a plan, on a host or for
                    an addon.
                  properties:
                    action:
                      description: Action is the name of the action, as in `pando
                        cluster plan`.
                      type: string
                    addon:
                      description: Addon is set for an addon.
                      type: string
                    destroys:
                      description: Destroys says what is permanently lost.
                      type: string
                    host:
                      description: Host is unset for an addon.
                      type: string
                    reason:
                      description: Reason says why the step is needed.
                      type: string
                  required:
                  - action
                  type: object
                type: array
              readyHosts:
                description: ReadyHosts counts the hosts that are Ready, and those
                  that should be nodes, as in 3/5.
                type: string
              version:
                description: Version is the version of the oldest API server.
                maxLength: 64
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name may have at most 63 characters
          rule: size(self.metadata.name) <= 63
        - message: spec.version is older than what the cluster runs, and a cluster
            cannot be downgraded
          rule: self.spec.version == oldSelf.spec.version || !oldSelf.?status.?version.hasValue()
            || int(self.spec.version.split('.')[1]) * 1000 + int(self.spec.version.split('.')[2].split('-')[0])
            >= int(oldSelf.status.version.split('.')[1]) * 1000 + int(oldSelf.status.version.split('.')[2].split('-')[0])
        - message: spec.network.plugin cannot change on a running cluster
          rule: '!oldSelf.?status.?appliedGeneration.hasValue() || self.spec.network.plugin
            == oldSelf.spec.network.plugin'
        - message: spec.network.podCIDR cannot change on a running cluster
          rule: '!oldSelf.?status.?appliedGeneration.hasValue() || self.spec.network.podCIDR
            == oldSelf.spec.network.podCIDR'
        - message: spec.network.serviceCIDR cannot change on a running cluster
          rule: '!oldSelf.?status.?appliedGeneration.hasValue() || self.spec.network.serviceCIDR
            == oldSelf.spec.network.serviceCIDR'
        - message: spec.network.ipv6 cannot change on a running cluster
          rule: '!oldSelf.?status.?appliedGeneration.hasValue() || has(self.spec.network.ipv6)
            == has(oldSelf.spec.network.ipv6) && (!has(self.spec.network.ipv6) ||
            self.spec.network.ipv6 == oldSelf.spec.network.ipv6)'
        - message: spec.encryptSecrets cannot change from true to false on a running
            cluster
          rule: '!oldSelf.?status.?appliedGeneration.hasValue() || self.spec.?encryptSecrets.orValue(true)
            || !oldSelf.spec.?encryptSecrets.orValue(true)'
        - message: spec.cloudProvider cannot change on a running cluster
          rule: '!oldSelf.?status.?appliedGeneration.hasValue() || has(self.spec.cloudProvider)
            == has(oldSelf.spec.cloudProvider)'
    served: true
    storage: true
    subresources:
      status: {}
