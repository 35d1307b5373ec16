- hosts: localhost
  gather_facts: false
  module_defaults:
    group/pando.k8s.k8s: {namespace: "{{ ns }}"}
  vars:
    passwords: [hunter2-first, hunter2-second]
  tasks:
  - pando.k8s.k8s:
      apply: true
      definition:
      - {kind: Secret, metadata: {name: login}, stringData: {password: "{{ passwords[item] }}"}}
      - {kind: ConfigMap, metadata: {name: plain}, data: {a: shown}}
    loop: [0, 1]
  - pando.k8s.k8s_json_patch: {kind: Secret, name: login, patch: [{op: remove, path: /data}]}
  - pando.k8s.k8s: {state: absent, kind: Secret, name: vaulted}
    check_mode: true
