- hosts: localhost
  gather_facts: false
  module_defaults:
    group/pando.k8s.k8s: {namespace: "{{ ns }}"}
  environment: {KUBECONFIG: /nowhere}
  tasks:
  - pando.k8s.k8s: {kind: ConfigMap, name: by-parameter, host: "{{ server }}", api_key: "{{ token }}", verify_ssl: false}
  - pando.k8s.k8s: {kind: ConfigMap, name: by-variable}
    environment: {K8S_AUTH_HOST: "{{ server }}", K8S_AUTH_API_KEY: "{{ token }}", K8S_AUTH_VERIFY_SSL: false}
  - pando.k8s.k8s_json_patch:
      kind: ConfigMap
      name: by-variable
      patch: [{op: add, path: /data, value: {a: b}}]
      kubeconfig:
        current-context: a
        contexts: [{name: a, context: {cluster: a, user: a}}]
        clusters: [{name: a, cluster: {server: "{{ server }}", insecure-skip-tls-verify: true}}]
        users: [{name: a, user: {token: "{{ token }}"}}]
  - pando.k8s.k8s: {src: vaulted.yaml, kubeconfig: vaulted-kubeconfig}
    no_log: true
  - name: A failure prints its result
    pando.k8s.k8s:
      src: vaulted.yaml
      kubeconfig: vaulted-kubeconfig
      wait: true
      wait_timeout: 0
      wait_condition: {type: Never}
    register: timeout
    failed_when: "'Timed out' not in timeout.msg"
