# The action plugin of the same name runs this module. This file is what ansible-doc shows.

DOCUMENTATION = r"""
module: k8s_scale
short_description: Set the number of a workload's replicas
description:
  - Stands in for C(kubernetes.core.k8s_scale). For a Job it sets the parallelism.
  - Without a name it scales every object of the kind that matches. Of several manifests it takes the first.
author: The Pando project
extends_documentation_fragment:
  - pando.k8s.options
  - pando.k8s.options.target
  - pando.k8s.options.input
options:
  replicas:
    description: The new number.
    type: int
    required: true
  current_replicas:
    description: Leave an object alone unless it has this number now.
    type: int
  resource_version:
    description: Leave an object alone unless it has this resource version.
    type: str
  label_selectors:
    description: Without a name, scale only the objects whose labels match all of these.
    type: list
    elements: str
  continue_on_error:
    description: Among several objects, pass over those that have no replicas.
    type: bool
    default: false
  wait:
    description: Wait until the scaled object is ready.
    type: bool
    default: true
  wait_timeout:
    description: The seconds to wait for each object.
    type: int
    default: 20
  wait_sleep:
    description: The longest pause between two checks, in seconds.
    type: int
    default: 5
"""

EXAMPLES = r"""
- name: Stop the workers for the migration
  pando.k8s.k8s_scale:
    api_version: apps/v1
    kind: Deployment
    namespace: shop
    name: worker
    replicas: 0
"""

RETURN = r"""
result:
  description: The object after scaling.
  returned: for one object
  type: dict
results:
  description: Each object's return values.
  returned: for several objects
  type: list
  elements: dict
warning:
  description: Why the object was left alone.
  returned: if I(current_replicas) or I(resource_version) does not match
  type: str
duration:
  description: The seconds spent waiting.
  returned: with I(wait)
  type: int
"""
