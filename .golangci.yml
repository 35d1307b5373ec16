version: "2"

run:
  build-tags: [e2e, bench, install]
  allow-serial-runners: true

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - gochecknoinits
    - gocognit
    - intrange
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    exhaustive:
      # Only cluster.Action is checked. The pattern matches every other type, since RE2 has no negation.
      ignore-types: '\.([^A]|A[^c]|Ac[^t])\w*$|/(apply|plan|tenancy)\.Action$'
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # ST1005 wants no capital at the start of an error, but ours may start with a kind.
      checks: [all, -ST1000, -ST1005, -QF1008]
    usetesting:
      context-background: false # t.Context has ended by the time of a cleanup
      os-mkdir-temp: false
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,*testing.B,testing.TB"}]
        - name: error-naming
        - name: error-return
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unused-parameter
    depguard:
      rules:
        real-servers:
          deny:
            - {pkg: k8s.io/client-go/kubernetes/fake, desc: test against sandboxtest}
            - {pkg: k8s.io/client-go/dynamic/fake, desc: test against sandboxtest}
            - {pkg: sigs.k8s.io/controller-runtime/pkg/client/fake, desc: test against sandboxtest}
        build-size:
          deny:
            - {pkg: helm.sh/helm/v4/pkg/action, desc: "it brings in the rest of Helm, and most of kubectl"}
            - {pkg: helm.sh/helm/v4/pkg/kube, desc: "it brings in the rest of Helm, and most of kubectl"}
            - {pkg: sigs.k8s.io/controller-runtime/pkg/metrics/filters, desc: "it adds 300,000 lines to every build"}
        public:
          files:
            - ${base-path}/kube/**
            - ${base-path}/manifest/**
            - ${base-path}/apply/**
            - ${base-path}/api/**
            - "!$test"
          list-mode: lax
          allow:
            - github.com/pando-k8s/pando/internal/atomicfile
            - github.com/pando-k8s/pando/internal/download
            - github.com/pando-k8s/pando/internal/poll
            - github.com/pando-k8s/pando/internal/redact
            - github.com/pando-k8s/pando/internal/text
          deny:
            - {pkg: github.com/pando-k8s/pando/internal, desc: "of internal/, public packages import only small leaves"}
            - {pkg: sigs.k8s.io/controller-runtime, desc: public packages do without controller-runtime}
            - {pkg: k8s.io/client-go/plugin, desc: only the command brings in auth plugins}
        leaves:
          files:
            - ${base-path}/internal/atomicfile/**
            - ${base-path}/internal/download/**
            - ${base-path}/internal/poll/**
            - ${base-path}/internal/redact/**
            - ${base-path}/internal/text/**
            - "!$test"
          list-mode: lax
          allow:
            - github.com/pando-k8s/pando/internal/atomicfile
            - github.com/pando-k8s/pando/internal/poll
            - github.com/pando-k8s/pando/internal/redact
            - github.com/pando-k8s/pando/internal/text
          deny:
            - {pkg: github.com/pando-k8s/pando, desc: a leaf imports nothing of Pando but other leaves}
        below-apply:
          files:
            - ${base-path}/kube/**
            - ${base-path}/manifest/**
            - ${base-path}/api/**
            - "!$test"
          deny:
            - {pkg: github.com/pando-k8s/pando/apply, desc: imports run apply -> kube and manifest}
        below-cli:
          files:
            - ${base-path}/internal/**
            - "!${base-path}/internal/cli/**"
            - "!${base-path}/internal/testing/**"
            - "!${base-path}/internal/tools/**"
            - "!$test"
          deny:
            - {pkg: github.com/pando-k8s/pando/internal/cli, desc: imports run cli -> operator -> converge -> cluster -> api}
        below-operator:
          files:
            - ${base-path}/internal/**
            - "!${base-path}/internal/cli/**"
            - "!${base-path}/internal/operator/**"
            - "!${base-path}/internal/testing/**"
            - "!$test"
          list-mode: lax
          allow: [github.com/pando-k8s/pando/internal/operator/names]
          deny:
            - {pkg: github.com/pando-k8s/pando/internal/operator, desc: imports run cli -> operator -> converge -> cluster -> api}
        pure:
          files:
            - ${base-path}/internal/cluster/*.go
            - ${base-path}/internal/tenancy/*.go
            - ${base-path}/internal/tenancy/{hnc,quota}/*.go
            - "!$test"
          deny:
            - {pkg: github.com/pando-k8s/pando/internal/cluster/converge, desc: imports run converge -> cluster}
            - {pkg: github.com/pando-k8s/pando/internal/cluster/ssh, desc: decisions do no I/O}
            - {pkg: github.com/pando-k8s/pando/kube, desc: decisions do no I/O}
            - {pkg: k8s.io/client-go/rest, desc: decisions do no I/O}
            - {pkg: sigs.k8s.io/controller-runtime, desc: decisions do no I/O}
            - {pkg: net/http, desc: decisions do no I/O}
            - {pkg: os, desc: decisions do no I/O}
            - {pkg: net$, desc: decisions do no I/O}
            - {pkg: github.com/pando-k8s/pando/internal/cluster/host, desc: decisions do no I/O}
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go$
        linters: [gocognit, noctx]
      # Only the public packages must document every exported name.
      - path: ^(apply/internal|internal|test|tools)/
        linters: [revive]
        text: "^exported:"

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/pando-k8s/pando]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
