apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- namespace.yaml
- crds/accurate.cybozu.com_subnamespaces.yaml
- crds/pando.dev_subtreequotas.yaml
- user-roles.yaml
- webhooks.yaml
- operator-roles.yaml
- tenant-roles.yaml
- operator.yaml
patches:
- target: {kind: CustomResourceDefinition, name: subnamespaces.accurate.cybozu.com}
  patch: |
    - op: add
      path: /spec/conversion
      value:
        strategy: Webhook
        webhook:
          conversionReviewVersions: [v1]
          clientConfig:
            service: {namespace: pando-system, name: pando-webhooks, path: /convert, port: 443}
