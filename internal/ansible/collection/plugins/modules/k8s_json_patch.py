# The action plugin of the same name runs this module. This file is what ansible-doc shows.

DOCUMENTATION = r"""
module: k8s_json_patch
short_description: Send a JSON patch to a Kubernetes object
description:
  - Stands in for C(kubernetes.core.k8s_json_patch). Check mode is a dry run on the server.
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
  name:
    description: The object's name.
    type: str
    required: true
  patch:
    description: The operations, as RFC 6902 defines them.
    type: list
    elements: dict
    required: true
"""

EXAMPLES = r"""
- name: Drop the second container
  pando.k8s.k8s_json_patch:
    api_version: apps/v1
    kind: Deployment
    namespace: shop
    name: web
    patch:
      - {op: test, path: /spec/template/spec/containers/1/name, value: debug}
      - {op: remove, path: /spec/template/spec/containers/1}
"""

RETURN = r"""
result:
  description: The object after the patch.
  returned: success
  type: dict
duration:
  description: The seconds spent waiting.
  returned: with I(wait)
  type: int
"""
