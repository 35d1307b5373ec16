# The action plugin of the same name runs this module. This file is what ansible-doc shows.

DOCUMENTATION = r"""
module: k8s
short_description: Create, change or delete Kubernetes objects
description:
  - Stands in for C(kubernetes.core.k8s). It creates an object that is missing, and patches one that differs.
  - Check mode is a dry run on the server. Diffs hide the values of Secrets.
author: The Pando project
extends_documentation_fragment:
  - pando.k8s.options
  - pando.k8s.options.target
  - pando.k8s.options.input
  - pando.k8s.options.wait
options:
  state:
    description: C(patched) is C(present), but creates nothing. With C(absent), I(wait) lasts until the object is gone.
    type: str
    choices: [present, absent, patched]
    default: present
  template:
    description:
      - A Jinja template of manifests on the controller, as a path, a dict with C(path), or a list of those.
      - The dict may set C(variable_start_string), C(variable_end_string), C(block_start_string), C(block_end_string),
        C(newline_sequence), C(trim_blocks) and C(lstrip_blocks).
    type: raw
  generate_name:
    description: Create a new object on each run, under a name that starts with this text.
    type: str
  force:
    description: Replace the whole object instead of patching it.
    type: bool
    default: false
  merge_type:
    description:
      - The kinds of patch to try, in order. The default is C(strategic-merge), then C(merge).
      - C(json) is taken for C(strategic-merge). For a JSON patch, use M(pando.k8s.k8s_json_patch).
    type: list
    elements: str
    choices: [json, merge, strategic-merge]
  apply:
    description: Also remove the fields that the last apply set and this one does not.
    type: bool
    default: false
  server_side_apply:
    description: With I(apply), let the server merge the manifest and track who owns each field.
    type: dict
    suboptions:
      field_manager:
        description: The owner of the manifest's fields.
        type: str
        required: true
      force_conflicts:
        description: Take fields from their other owners.
        type: bool
        default: false
  append_hash:
    description: End the name of each ConfigMap and Secret with a hash of its C(data).
    type: bool
    default: false
  label_selectors:
    description:
      - Act only on the manifests whose labels match all of these.
      - With I(state=absent), delete the objects in the cluster that match.
    type: list
    elements: str
  delete_options:
    description: How to delete.
    type: dict
    suboptions:
      propagationPolicy:
        description: What becomes of the object's dependents.
        type: str
        choices: [Foreground, Background, Orphan]
      gracePeriodSeconds:
        description: How long a pod may take to stop.
        type: int
      preconditions:
        description: Fail unless the object has these values.
        type: dict
        suboptions:
          resourceVersion:
            description: Its resource version.
            type: str
          uid:
            description: Its UID.
            type: str
  validate:
    description: Have the server check for unknown fields, which otherwise cause a warning.
    type: dict
    suboptions:
      fail_on_error:
        description: With I(strict), fail on an unknown field.
        type: bool
      strict:
        description: Count an unknown field as an error.
        type: bool
        default: true
      version:
        description: Not supported, since the server checks against its own version. The task fails if it is set.
        type: str
  continue_on_error:
    description: Return a manifest's failure as its C(error), and go on to the next.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Roll out the shop
  pando.k8s.k8s:
    namespace: shop
    template: [settings.yaml.j2, web.yaml.j2]
    apply: true
    wait: true

- name: Remove the previews' settings
  pando.k8s.k8s:
    state: absent
    kind: ConfigMap
    namespace: shop
    label_selectors: [stage=preview]
"""

RETURN = r"""
result:
  description: The object as the server returned it. For several manifests, C(results) lists each one's return values.
  returned: success
  type: dict
method:
  description: One of C(create), C(update), C(replace), C(apply) and C(delete).
  returned: unless the manifest was skipped
  type: str
duration:
  description: The seconds spent waiting.
  returned: with I(wait)
  type: int
error:
  description: The C(msg) and the C(reason) of a failure.
  returned: with I(continue_on_error)
  type: dict
"""
