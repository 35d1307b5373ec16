package ansible

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

func TestMistakesPrintNoFile(t *testing.T) {
	c := newController(t, sandboxtest.Shared(t).Kubeconfig)
	c.write("templates/syntax.j2", "#jinja2:trim_blocks:False\npassword: hunter2\nb: {{ a | }}\n")
	c.write("templates/type.j2", "password: hunter2\nb: {{ 1 + 'a' }}\n")
	text, encoded := `"password: hunter2\nserver: https://a"`, strings.Repeat("hunter2/", 20)
	tests := []struct{ args, want string }{
		{"template: syntax.j2", "syntax.j2: line 3: expected token"},
		{"template: type.j2", "type.j2: unsupported operand"},
		{"template: " + text, "template must be a path, not a file's content"},
		{`src: "password: hunter2\nb: c"`, "src must be a path or a URL, not a file's content"},
		{`src: ' {"password": "hunter2"}'`, "src must be a path or a URL, not a file's content"},
		{"kubeconfig: " + text, "kubeconfig must be a path or a dict"},
		{"kubeconfig: " + encoded, "kubeconfig must be a path or a dict"},
		{"client_key: " + encoded, "must be paths"},
		{"definition: files/pair.yaml", "a file's path belongs in src"},
		{"impersonate_groups: [a]", "impersonate_groups needs impersonate_user"},
	}
	playbook := "- hosts: localhost\n  gather_facts: false\n  ignore_errors: true\n  tasks:\n"
	for _, test := range tests {
		playbook += "  - pando.k8s.k8s: {" + test.args + "}\n"
	}
	outcomes, output := c.play(c.write("mistakes.yaml", playbook), "-vvv")
	if len(outcomes) != len(tests) || strings.Contains(output, "hunter2") {
		t.Fatalf("want %d results and no password, got %d:\n%s", len(tests), len(outcomes), output)
	}
	for i, test := range tests {
		if got := fmt.Sprint(outcomes[i].Result["msg"]); !strings.Contains(got, test.want) {
			t.Errorf("%s:\ngot  %s\nwant %s", test.args, got, test.want)
		}
	}
}

func TestAParameterWithoutEffectIsPointedOut(t *testing.T) {
	s := newTasks(t)
	s.checkMode = true
	login := fmt.Sprintf("host: %q, api_key: hunter2, verify_ssl: no", s.server.Config.Host)
	for _, test := range []struct{ module, args, want string }{
		{"k8s", `kind: ConfigMap, name: a, definition: {metadata: {name: b}}`, "name has no effect"},
		{"k8s", `kind: ConfigMap, name: a, definition: {metadata: {name: a}}`, ""},
		{"k8s_info", `kind: Pod, wait_condition: {reason: Done}`, "without its type"},
		{"k8s_info", `kind: Pod, username: a`, "without each other"},
		{"k8s_info", `kind: Pod, username: a, password: hunter2, api_key: hunter3`, "no effect with api_key"},
		{"k8s_info", `kind: Pod, proxy_headers: {proxy_basic_auth: "a:hunter2"}`, "without proxy"},
		{"k8s_info", `kind: Pod, ` + login, "kubeconfig and context have no effect"},
		{"k8s_info", `kind: Pod, kubeconfig: null, ` + login, ""},
		{"k8s_info", fmt.Sprintf(`kind: Pod, api_key: hunter2, kubeconfig: %q`, s.server.Kubeconfig),
			"client certificate"},
		{"k8s_scale", `kind: Deployment, name: "", replicas: 0`, "every Deployment is scaled"},
		{"k8s_scale", `kind: Deployment, label_selectors: [a=b], replicas: 0`, ""},
	} {
		warnings := s.try(test.module, "{%s}", test.args)["warnings"]
		if (warnings == nil) != (test.want == "") || !strings.Contains(fmt.Sprint(warnings), test.want) {
			t.Errorf("%s %s: got the warnings %v, want %q", test.module, test.args, warnings, test.want)
		}
	}
}
