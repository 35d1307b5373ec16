class ModuleDocFragment:
    DOCUMENTATION = r"""
requirements:
  - The pando program on the task's host, on its PATH or where the variable C(pando_executable) says
notes:
  - Each connection option defaults to the environment variable C(K8S_AUTH_) plus its name or alias in capitals.
  - No kubeconfig is read if I(host) comes with a token, a login or a client certificate.
  - With no option at all, a pod's service account is used, then C(KUBECONFIG), then C(~/.kube/config).
options:
  kubeconfig:
    description: A kubeconfig's content as a dict, or its path on the task's host. Join several paths with colons.
    type: raw
  context:
    description: The kubeconfig's context, if not its current one.
    type: str
  host:
    description: The API server's URL.
    type: str
  api_key:
    description: A bearer token.
    type: str
  username:
    description: The user for HTTP basic authentication.
    type: str
  password:
    description: That user's password.
    type: str
  client_cert:
    description: The file of a client certificate.
    type: path
    aliases: [cert_file]
  client_key:
    description: The file of that certificate's key.
    type: path
    aliases: [key_file]
  ca_cert:
    description: The file of the authority that signed the server's certificate.
    type: path
    aliases: [ssl_ca_cert]
  validate_certs:
    description: False accepts any certificate from the server.
    type: bool
    aliases: [verify_ssl]
  proxy:
    description: The URL of a proxy for all requests.
    type: str
  no_proxy:
    description: Hosts, domains and CIDRs to reach without the proxy, joined by commas.
    type: str
  proxy_headers:
    description: What to tell the proxy.
    type: dict
    suboptions:
      proxy_basic_auth:
        description: The proxy's login, as C(user:password).
        type: str
      basic_auth:
        description: Not supported. The task fails if it is set.
        type: str
      user_agent:
        description: Not supported. The task fails if it is set.
        type: str
  persist_config:
    description: Save a token that the kubeconfig's C(auth-provider) has renewed to that file.
    type: bool
  impersonate_user:
    description: Act as this user.
    type: str
  impersonate_groups:
    description: Act as a member of these groups.
    type: list
    elements: str
"""

    TARGET = r"""
options:
  api_version:
    description: The kind's API, such as C(apps/v1). A bare version also finds kinds outside the core group.
    type: str
    default: v1
    aliases: [api, version]
  kind:
    description: The kind, or its plural, singular or short name.
    type: str
  name:
    description: The object's name.
    type: str
  namespace:
    description: The object's namespace. The kubeconfig's default namespace is not used.
    type: str
"""

    INPUT = r"""
options:
  resource_definition:
    description:
      - Manifests, as a dict, YAML text, or a list of either. A kind such as C(List) stands for its items.
      - I(api_version), I(kind), I(name) and I(namespace) fill in what a manifest leaves out.
    type: raw
    aliases: [definition, inline]
  src:
    description: A file of manifests on the task's host, or an HTTP or HTTPS URL.
    type: path
  remote_src:
    description: False reads I(src) on the controller, also for a task that runs elsewhere.
    type: bool
"""

    WAIT = r"""
options:
  wait:
    description:
      - Wait until a Deployment, StatefulSet, DaemonSet or Pod is ready, or until any other object exists.
    type: bool
    default: false
  wait_timeout:
    description: The seconds to wait for each object.
    type: int
    default: 120
  wait_sleep:
    description: The longest pause between two checks, in seconds. The first pauses are shorter.
    type: int
    default: 5
  wait_condition:
    description: With I(wait), wait for this entry of C(status.conditions) instead.
    type: dict
    suboptions:
      type:
        description: The condition's type.
        type: str
      status:
        description: The status that it must have.
        type: str
        choices: ["True", "False", Unknown]
        default: "True"
      reason:
        description: The reason that it must have, if that matters.
        type: str
"""
