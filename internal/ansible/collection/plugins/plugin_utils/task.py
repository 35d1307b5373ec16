"""Passes a task to `pando ansible run` on the task's host, which checks the parameters and does the work."""

import datetime
import json
import os
import shlex
import shutil
from collections.abc import Mapping

from ansible.errors import AnsibleActionFail, AnsibleConnectionFailure, AnsibleError
from ansible.module_utils.common.text.converters import to_text
from ansible.plugins.action import ActionBase

from ansible_collections.pando.k8s.plugins.plugin_utils.files import ControllerFiles

PROTOCOL = 1
RESPONSE_START = '{"protocol":'
# These decide which program starts, and where it finds its files. Other variables may be secret, and go over stdin.
SHELL_VARIABLES = ("PATH", "HOME", "KUBECACHEDIR")


def to_json_type(value):
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, (set, frozenset)):
        return list(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    return to_text(value, errors="surrogate_or_strict")  # This also decrypts a vaulted string.


class PandoAction(ActionBase):
    MODULE = None
    _supports_check_mode = True

    def run(self, tmp=None, task_vars=None):
        task_vars = task_vars or {}
        result = super().run(tmp, task_vars)
        environment = {}
        self._compute_environment_string(environment)
        environment = {to_text(name): to_text(value) for name, value in environment.items()}
        is_local = self._connection.transport.rpartition(".")[2] == "local"
        files = ControllerFiles(self._find_needle, self._loader, self._templar, task_vars)
        try:
            args = dict(self._task.args)
            if is_local and args.get("kubeconfig"):
                args["kubeconfig"] = files.kubeconfig(args["kubeconfig"])
            request = {
                "protocol": PROTOCOL,
                "module": self.MODULE,
                "args": args,
                "checkMode": bool(self._task.check_mode),
                "diff": bool(self._task.diff),
                "environment": environment,
                "files": files.manifests(self.MODULE, args, is_local),
                "omit": files.omit,
            }
            result.update(self._call(self._executable(task_vars, environment, is_local), environment, request))
        except AnsibleConnectionFailure:
            raise
        except (AnsibleError, OSError) as error:
            result.update(failed=True, msg=to_text(error))  # Only a result is seen by failed_when and until.
        finally:
            files.clean_up()
            self._remove_tmp_path(self._connection._shell.tmpdir)
        return result

    def _executable(self, task_vars, environment, is_local):
        host_vars = task_vars.get("ansible_delegated_vars", {}).get(self._task.delegate_to, task_vars)
        if host_vars.get("pando_executable"):
            return self._remote_expand_user(self._templar.template(host_vars["pando_executable"]))
        if not is_local:
            return "pando"
        # The full path still works under sudo, which has its own PATH.
        found = shutil.which("pando", path=environment.get("PATH"))
        record = os.path.join(os.path.dirname(__file__), "executable.txt")
        if not found and os.path.exists(record):
            with open(record, encoding="utf-8") as installer:
                found = shutil.which(installer.read())
        return os.path.abspath(found) if found else "pando"

    def _call(self, executable, environment, request):
        shell = self._connection._shell
        variables = {name: environment[name] for name in SHELL_VARIABLES if name in environment}
        command = "%s %s ansible run" % (shell.env_prefix(**variables), shlex.quote(executable))
        data = json.dumps(request, default=to_json_type).encode()
        if self._is_pipelining_enabled("new") or self._connection.has_pipelining and not self._connection.become:
            output = self._low_level_execute_command(command, in_data=data)
        else:
            # sudo or su may need a terminal for stdin. Ansible then passes a module's arguments in this way too.
            folder = shell.tmpdir or self._make_tmp_path()
            path = self._transfer_data(shell.join_path(folder, "task.json"), data)
            self._fixup_perms2([folder, path], execute=False)
            output = self._low_level_execute_command("%s < %s" % (command, shlex.quote(path)))

        # A login banner or sudo may print lines of its own.
        _, start, rest = output["stdout"].rpartition("\n" + RESPONSE_START)
        if start:
            return json.JSONDecoder().raw_decode(RESPONSE_START + rest)[0]["result"]
        cause = (output["stderr"] or output["stdout"]).strip()
        if output["rc"] in (126, 127):
            raise AnsibleActionFail(
                "cannot run %s on the task's host: %s. Install a pando that was built for that host, set the variable "
                "pando_executable to its path, or use delegate_to: localhost" % (executable, cause)
            )
        if 'unknown command "ansible"' in cause:
            raise AnsibleActionFail("%s on the task's host is too old for pando.k8s; upgrade it" % executable)
        raise AnsibleActionFail("%s ended with exit code %s and no result: %s" % (executable, output["rc"], cause))
