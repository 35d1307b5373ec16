requires_ansible: ">=2.14.0"

action_groups:
  k8s: [k8s, k8s_info, k8s_json_patch, k8s_scale]
