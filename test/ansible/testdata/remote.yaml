- hosts: bastion
  gather_facts: false
  module_defaults:
    group/pando.k8s.k8s: {namespace: "{{ ns }}", kubeconfig: "{{ config }}"}
  environment: {KUBECACHEDIR: "{{ cache }}"}
  vars: {greeting: hello, pando_executable: "{{ program }}"}
  tasks:
  - name: A template is rendered on the controller
    pando.k8s.k8s: {template: settings.yaml.j2}
  - name: A src is on the host
    pando.k8s.k8s: {src: pair.yaml}
    register: relative
    failed_when: "'no such file' not in relative.msg"
  - name: Or on the controller
    pando.k8s.k8s: {src: pair.yaml, remote_src: false}
  - name: With sudo
    pando.k8s.k8s: {src: "{{ playbook_dir }}/files/pair.yaml"}
    become: "{{ can_sudo }}"
    register: again
    failed_when: again is failed or again is changed
  - set_fact: {pando_executable: /no/pando}
  - name: A host without the program
    pando.k8s.k8s_info: {kind: Pod}
    register: missing
    failed_when: "'Install a pando that was built for that host' not in missing.msg"
  - name: The controller has its own
    pando.k8s.k8s: {kind: ConfigMap, name: delegated}
    delegate_to: localhost
