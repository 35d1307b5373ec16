"""Finds, decrypts and renders the files that only Ansible can: those of the playbook and its roles."""

import os
import re
from collections.abc import Mapping

import ansible.template
from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from jinja2 import TemplateSyntaxError

TEMPLATE_DEFAULTS = {
    "block_start_string": "{%",
    "block_end_string": "%}",
    "variable_start_string": "{{",
    "variable_end_string": "}}",
    "newline_sequence": "\n",
    "trim_blocks": True,
    "lstrip_blocks": False,
}
# A file's content, as text or in base64, which a lookup has put in place of its path. "Not found" would print it.
CONTENT = re.compile(r'\n|^\s*[{\[]\s*["\'{]|^[A-Za-z0-9][A-Za-z0-9+/=]{127,}\s*$')


class ControllerFiles:
    def __init__(self, find, loader, templar, variables):
        # From ansible-core 2.19 on, omit leaves no text in a template by which Pando could drop the field.
        self.omit = variables["omit"] if isinstance(variables.get("omit"), str) else "__pando_omit__"
        self._find, self._loader, self._templar = find, loader, templar
        self._variables = dict(variables, omit=self.omit)
        self._decrypted = []

    def clean_up(self):
        for path in self._decrypted:
            self._loader.cleanup_tmp_file(path)

    def kubeconfig(self, value):
        """Resolves a list of paths. Pando reports anything else, with care not to quote a credential."""
        if not isinstance(value, str) or CONTENT.search(value):
            return value
        return os.pathsep.join(self._decrypt(self._find("files", path)) for path in value.split(os.pathsep))

    def manifests(self, module, args, is_local):
        """Returns the name and the text of each template, or of a src that is on the controller."""
        template, src = args.get("template"), args.get("src")
        if template and module == "k8s":
            return [self._render(each) for each in (template if isinstance(template, list) else [template])]
        remote = not is_local if args.get("remote_src") is None else boolean(args["remote_src"], strict=False)
        if isinstance(src, str) and src and "://" not in src and not remote and not CONTENT.search(src):
            path = self._find("files", src)
            return [{"name": path, "text": self._read(path)}]
        return []

    def _decrypt(self, path):
        self._decrypted.append(self._loader.get_real_file(path))
        return self._decrypted[-1]

    def _read(self, path):
        with open(self._decrypt(path), "rb") as file:
            data = file.read()
        try:
            return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        except UnicodeError:
            raise AnsibleActionFail("%s is not UTF-8 text" % path) from None

    def _render(self, template):
        given = dict(template) if isinstance(template, Mapping) else {"path": template}
        name = given.pop("path", None)
        if not name or not isinstance(name, str):
            raise AnsibleActionFail("template must be a path, a dict with a path, or a list of those")
        if CONTENT.search(name):
            raise AnsibleActionFail("template must be a path, not a file's content; pass that as definition")
        options = template_options(given)
        path = self._find("templates", name)
        folders = [*self._variables.get("ansible_search_path", []), self._loader.get_basedir(), os.path.dirname(path)]
        search = [each for folder in folders for each in (os.path.join(folder, "templates"), folder)]
        source = self._read(path)
        try:
            if hasattr(ansible.template, "trust_as_template"):  # ansible-core 2.19 and later
                templar = self._templar.copy_with_new_env(searchpath=search, available_variables=self._variables)
                source = ansible.template.trust_as_template(source)
                text = templar.template(source, escape_backslashes=False, overrides=options)
            else:
                templar = self._templar.copy_with_new_env(
                    searchpath=search, available_variables=self._variables, **options
                )
                text = templar.do_template(source, escape_backslashes=False)
        except AnsibleError as error:
            raise AnsibleActionFail("template %s: %s" % (path, template_problem(error, source))) from None
        return {"name": path, "text": text or ""}


def template_problem(error, source):
    """Returns the first cause. Ansible's own message quotes the whole template, which may come from a vault."""
    while getattr(error, "orig_exc", None):
        error = error.orig_exc
    if not isinstance(error, TemplateSyntaxError):
        return str(error)
    if error.name:
        return "line %d of %s: %s" % (error.lineno, error.name, error.message)
    header_lines = 1 if source.startswith("#jinja2:") else 0  # Ansible cuts that line off.
    return "line %d: %s" % (error.lineno + header_lines, error.message)


def template_options(given):
    unknown = sorted(set(given) - set(TEMPLATE_DEFAULTS))
    if unknown:
        raise AnsibleActionFail("Unsupported parameters of template: %s" % ", ".join(unknown))
    options = {name: TEMPLATE_DEFAULTS[name] if given.get(name) is None else given[name] for name in TEMPLATE_DEFAULTS}
    for name in ("trim_blocks", "lstrip_blocks"):
        options[name] = boolean(options[name], strict=False)
    options["newline_sequence"] = str(options["newline_sequence"]).replace("\\r", "\r").replace("\\n", "\n")
    if options["newline_sequence"] not in ("\n", "\r", "\r\n"):
        raise AnsibleActionFail(r"newline_sequence of template must be \n, \r or \r\n")
    return options
