# This playbook runs through both collections. Its control plane has no controllers, so kubectl writes each status.
- hosts: localhost
  gather_facts: false
  module_defaults:
    group/kubernetes.core.k8s: {namespace: shop}
  vars:
    greeting: hello
    settings: {kind: ConfigMap, metadata: {name: settings, labels: {tier: web}}, data: {a: "1", text: "é <&> 😀"}}
    app: {name: app, image: "web:1", env: [{name: A, value: "1"}, {name: B, value: "2"}], ports: [{containerPort: 80}]}
    web:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: "{{ web_name | default('web') }}", labels: {tier: web}}
      spec:
        replicas: 1
        selector: {matchLabels: {app: web}}
        template: {metadata: {labels: {app: web}}, spec: {containers: "{{ containers | default([app]) }}"}}
    widget: {apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: 1, tags: [a, b]}}
    many: |
      {% for i in range(24) %}
      ---
      kind: {{ ['ConfigMap', 'Secret'][i % 2] }}
      metadata: {name: many-{{ i }}, labels: {batch: many}}
      {{ ['data', 'stringData'][i % 2] }}: {value: "value-{{ i * factor }}"}
      {% endfor %}
  tasks:
  - name: create by parameters
    kubernetes.core.k8s: {api: v1, kind: Namespace, name: shop}
  - name: create in check mode
    kubernetes.core.k8s: {definition: "{{ settings }}"}
    check_mode: true
  - name: create
    kubernetes.core.k8s: {definition: "{{ settings }}"}
    register: created
  - name: create again
    kubernetes.core.k8s: {inline: "{{ settings }}"}
    diff: true
  - name: patch in check mode
    kubernetes.core.k8s: {kind: cm, name: settings, definition: {data: {b: "2"}}}
    check_mode: true
    diff: true
  - name: patch with a null
    kubernetes.core.k8s:
      state: patched
      kind: configmaps
      name: "{{ created.result.metadata.name }}"
      definition: {data: {a: null, c: "3"}}
    diff: true
  - name: patch what is missing
    kubernetes.core.k8s: {state: patched, kind: ConfigMap, name: missing, definition: {data: {a: "1"}}}
  - name: replace
    kubernetes.core.k8s: {definition: "{{ settings }}", force: "yes"}
    diff: true
  - name: src
    kubernetes.core.k8s: {src: pair.yaml}
  - name: text and lists
    kubernetes.core.k8s:
      resource_definition:
      - "kind: ConfigMap\nmetadata: {name: text-1}\n---\nkind: ConfigMap\nmetadata: {name: text-2}"
      - {kind: ConfigMapList, items: [{metadata: {name: item-1, labels: {doomed: "yes"}}}]}
      - {kind: List, items: [{kind: ConfigMap, metadata: {name: item-2, labels: {doomed: "yes"}}}]}
  - name: template in a loop
    kubernetes.core.k8s: {template: settings.yaml.j2}
    loop: [loop-1, loop-2]
  - name: templates with options
    kubernetes.core.k8s:
      template:
      - path: brackets.yaml.j2
        variable_start_string: "[["
        variable_end_string: "]]"
        block_start_string: "<%"
        block_end_string: "%>"
        lstrip_blocks: true
      - settings.yaml.j2
  - name: append_hash
    kubernetes.core.k8s:
      append_hash: true
      definition:
      - "{{ settings }}"
      - {kind: Secret, metadata: {name: hashed}, type: Opaque, data: {k: dg==}}
      - {kind: ServiceAccount, metadata: {name: default}}
      - {kind: ConfigMap, metadata: {generateName: generated-}, data: {a: b}}
  - name: generate_name
    kubernetes.core.k8s: {kind: ConfigMap, generate_name: generated-}
  - name: label_selectors filter definitions
    kubernetes.core.k8s:
      label_selectors: ["tier in (web, db)", "!old"]
      definition:
      - {kind: ConfigMap, metadata: {name: chosen, labels: {tier: db}}}
      - {kind: ConfigMap, metadata: {name: old, labels: {tier: db, old: "1"}}}
      - {kind: ConfigMap, metadata: {name: unlabelled}}
  - name: create many
    kubernetes.core.k8s: {definition: "{{ many }}"}
    vars: {factor: 1}
  - name: change all but one of many
    kubernetes.core.k8s: {definition: "{{ many }}"}
    vars: {factor: 2}

  - name: create a Deployment without its group
    kubernetes.core.k8s: {definition: "{{ web | dict2items | rejectattr('key', 'eq', 'apiVersion') | items2dict }}"}
  - name: the same Deployment
    kubernetes.core.k8s: {definition: "{{ web }}"}
  - name: strategic merge
    kubernetes.core.k8s: {definition: "{{ web }}"}
    vars: {containers: [{name: app, image: "web:2"}, {name: side, image: "side:1"}]}
    diff: true
  - name: merge
    kubernetes.core.k8s: {definition: "{{ web }}", merge_type: merge}
    diff: true

  - name: apply creates
    kubernetes.core.k8s: {definition: "{{ web }}", apply: true}
    vars: {web_name: applied}
    diff: true
  - name: apply again
    kubernetes.core.k8s: {definition: "{{ web }}", apply: true}
    vars: {web_name: applied}
  - name: someone adds a variable
    command: kubectl -n shop set env deployment/applied FOREIGN=1
  - name: apply removes only its own
    kubernetes.core.k8s: {definition: "{{ web }}", apply: true}
    vars:
      web_name: applied
      containers: [{name: app, image: "web:2", env: [{name: B, value: "3"}]}]
    diff: true
  - name: apply adopts
    kubernetes.core.k8s: {definition: "{{ settings }}", apply: true}
  - name: apply removes in check mode
    kubernetes.core.k8s: {kind: ConfigMap, name: settings, definition: {data: {a: "2"}}, apply: true}
    check_mode: true
    diff: true
  - name: apply a Service
    kubernetes.core.k8s:
      apply: true
      definition: {kind: Service, metadata: {name: web}, spec: {clusterIP: None, ports: "{{ item }}"}}
    loop: [[{name: a, port: 80}, {name: b, port: 81}], [{name: b, port: 81}]]
  - name: apply a Secret
    kubernetes.core.k8s: {kind: Secret, name: login, definition: {stringData: {password: "{{ item }}"}}, apply: true}
    loop: [first-password, first-password, second-password]
    diff: true
  - name: server-side apply
    kubernetes.core.k8s: &server_side
      definition: {kind: ConfigMap, metadata: {name: shared}, data: {a: "{{ manager }}"}}
      apply: true
      server_side_apply: {field_manager: "{{ manager }}", force_conflicts: "{{ steal | default(false) }}"}
    vars: {manager: one}
  - name: server-side conflict
    kubernetes.core.k8s: *server_side
    vars: {manager: two}
    ignore_errors: true
  - name: server-side force
    kubernetes.core.k8s: *server_side
    vars: {manager: two, steal: true}
    diff: true

  - name: a CRD, with a condition
    kubernetes.core.k8s:
      wait: true
      wait_sleep: 1
      wait_condition: {type: Established}
      definition:
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: widgets.example.com}
        spec:
          group: example.com
          scope: Namespaced
          names: {kind: Widget, plural: widgets}
          versions:
          - name: v1
            served: true
            storage: true
            schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
  - name: a custom object
    kubernetes.core.k8s: {definition: "{{ widget }}"}
  - name: a custom object falls back to merge
    kubernetes.core.k8s:
      definition: "{{ widget | combine({'status': {'conditions': [{'type': 'Up', 'status': 'False', 'reason': 'R'}]}}) }}"
      wait: true
      wait_condition: {type: Up, status: false, reason: R}
  - name: a custom object refuses a strategic merge
    kubernetes.core.k8s: {definition: "{{ widget }}", merge_type: [strategic-merge]}
    ignore_errors: true
  - name: a wait times out
    kubernetes.core.k8s: {definition: "{{ web }}", wait: true, wait_timeout: 1, wait_sleep: 1}
    ignore_errors: true

  - name: an invalid definition stops the rest
    kubernetes.core.k8s: &invalid
      continue_on_error: "{{ go_on | default(false) }}"
      definition:
      - {kind: ConfigMap, metadata: {name: before}}
      - {kind: ConfigMap, metadata: {name: Not_Valid}}
      - {kind: ConfigMap, metadata: {name: "after-{{ go_on is defined | string | lower }}"}}
    ignore_errors: true
  - name: continue_on_error
    kubernetes.core.k8s: *invalid
    vars: {go_on: true}
  - name: an unknown kind
    kubernetes.core.k8s: {api_version: example.com/v1, kind: Gadget, name: g}
    ignore_errors: true
  - name: no namespace
    kubernetes.core.k8s: {kind: ConfigMap, name: homeless, namespace: null}
    ignore_errors: true
  - name: an unknown parameter
    kubernetes.core.k8s: {kind: ConfigMap, name: a, colour: red}
    ignore_errors: true
  - name: exclusive parameters
    kubernetes.core.k8s: {kind: ConfigMap, name: a, apply: true, merge_type: merge}
    ignore_errors: true

  - name: info by name
    kubernetes.core.k8s_info: {kind: ConfigMap, name: brackets}
    register: info
    until: info.resources | length == 1
  - name: a result is never taken for a template
    assert: {that: "'$labels.instance' in info.resources[0].data.rule"}
  - name: info on what is missing
    kubernetes.core.k8s_info: {kind: ConfigMap, name: missing}
  - name: info by selectors in all namespaces
    kubernetes.core.k8s_info:
      kind: configmap
      namespace: null
      label_selectors: tier=web
      field_selectors: [metadata.name!=settings]
  - name: info on an unknown kind
    kubernetes.core.k8s_info: {api_version: example.com/v1, kind: Gadget}
  - name: info with a selector that the server refuses
    kubernetes.core.k8s_info: {kind: ConfigMap, field_selectors: [colour=red]}
  - name: info times out
    kubernetes.core.k8s_info: {kind: Deployment, name: web, wait: true, wait_timeout: 0}
    ignore_errors: true
  - name: info with a kubeconfig as a dict
    kubernetes.core.k8s_info:
      kind: Namespace
      name: shop
      kubeconfig: "{{ lookup('file', lookup('env', 'KUBECONFIG')) | from_yaml }}"
    environment: {KUBECONFIG: /nowhere}
  - name: info as someone without rights
    kubernetes.core.k8s_info: {kind: Secret}
    environment: {K8S_AUTH_IMPERSONATE_USER: nobody, K8S_AUTH_KUBECONFIG: "{{ lookup('env', 'KUBECONFIG') }}"}
    ignore_errors: true
  - name: info as a group with rights
    kubernetes.core.k8s_info: {kind: Secret, name: login, impersonate_user: x, impersonate_groups: ["system:masters"]}

  - name: scale in check mode
    kubernetes.core.k8s_scale: {api_version: apps/v1, kind: Deployment, name: web, replicas: 5}
    check_mode: true
    diff: true
  - name: the Deployment is ready for its next size
    command: >-
      kubectl -n shop patch deployment web --subresource status -p
      '{"status": {"observedGeneration": 4, "replicas": 2, "readyReplicas": 2, "availableReplicas": 2}}'
  - name: scale and wait
    kubernetes.core.k8s_scale: {api_version: apps/v1, kind: Deployment, name: web, replicas: "2", current_replicas: 1}
    diff: true
  - name: scale again
    kubernetes.core.k8s_scale: {definition: "{{ web }}", replicas: 2}
  - name: info waits for a ready Deployment
    kubernetes.core.k8s_info: {kind: Deployment, name: web, wait: true}
  - name: scale from another size
    kubernetes.core.k8s_scale: {kind: Deployment, name: web, replicas: 3, current_replicas: 9}
  - name: scale by labels
    kubernetes.core.k8s_scale: {kind: Deployment, label_selectors: [tier=web], replicas: 2, wait: false}
  - name: scale what is missing
    kubernetes.core.k8s_scale: {kind: Deployment, name: missing, replicas: 1}
    ignore_errors: true
  - name: a Job
    command: kubectl -n shop create job work --image work
  - name: scale a Job
    kubernetes.core.k8s_scale: {api_version: batch/v1, kind: Job, name: work, replicas: 3}

  - name: JSON patch in check mode
    kubernetes.core.k8s_json_patch: &json_patch
      kind: ConfigMap
      namespace: shop
      name: settings
      patch: [{op: add, path: /data/patched, value: "yes"}, {op: remove, path: /data/a}]
    check_mode: true
  - name: JSON patch
    kubernetes.core.k8s_json_patch: *json_patch
    diff: true
  - name: a JSON patch that no longer fits
    kubernetes.core.k8s_json_patch: *json_patch
    ignore_errors: true
  - name: a JSON patch that changes nothing
    kubernetes.core.k8s_json_patch: {kind: Namespace, name: shop, wait: true, patch: [{op: test, path: /kind, value: Namespace}]}
  - name: a JSON patch of what is missing
    kubernetes.core.k8s_json_patch: {kind: Namespace, name: missing, patch: []}
    ignore_errors: true

  - name: delete in check mode
    kubernetes.core.k8s: {state: absent, kind: ConfigMap, name: text-1}
    check_mode: true
  - name: delete with a precondition that fails
    kubernetes.core.k8s: {state: absent, kind: ConfigMap, name: text-1, delete_options: {preconditions: {uid: other}}}
    ignore_errors: true
  - name: delete and wait
    kubernetes.core.k8s: {state: absent, src: pair.yaml, wait: true}
  - name: delete what is gone
    kubernetes.core.k8s: {state: absent, kind: ConfigMap, name: from-file}
  - name: delete by labels
    kubernetes.core.k8s: {state: absent, kind: ConfigMap, label_selectors: [doomed=yes]}
  - name: a pod on a node
    command: kubectl -n shop run p --image p --overrides '{"spec":{"nodeName":"n"}}'
  - name: delete with options
    kubernetes.core.k8s:
      state: absent
      kind: Pod
      name: p
      delete_options: {gracePeriodSeconds: 7, propagationPolicy: Foreground}
