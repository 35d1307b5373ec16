# The action plugin of the same name runs this module. This file is what ansible-doc shows.

DOCUMENTATION = r"""
module: k8s_info
short_description: Read Kubernetes objects
description:
  - Stands in for C(kubernetes.core.k8s_info). It returns one object of I(kind) by I(name), or all that match.
  - Without I(namespace), it lists all namespaces.
author: The Pando project
extends_documentation_fragment:
  - pando.k8s.options
  - pando.k8s.options.target
  - pando.k8s.options.wait
options:
  kind:
    description: The kind, or its plural, singular or short name.
    type: str
    required: true
  label_selectors:
    description: List only the objects whose labels match all of these.
    type: list
    elements: str
  field_selectors:
    description: List only the objects whose fields match all of these.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Find the shop's running pods
  pando.k8s.k8s_info:
    kind: Pod
    namespace: shop
    field_selectors: [status.phase=Running]
  register: pods
  until: pods.resources | length > 0
"""

RETURN = r"""
resources:
  description: The objects that were found.
  returned: success
  type: list
  elements: dict
api_found:
  description: Whether the server has the kind.
  returned: success
  type: bool
"""
