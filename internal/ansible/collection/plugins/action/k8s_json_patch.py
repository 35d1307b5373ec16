from ansible_collections.pando.k8s.plugins.plugin_utils.task import PandoAction


class ActionModule(PandoAction):
    MODULE = "k8s_json_patch"
