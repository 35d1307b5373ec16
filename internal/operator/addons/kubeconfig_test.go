package addons

import (
	"fmt"
	"strings"
	"testing"
)

func TestAKubeconfigMustBeSelfContained(t *testing.T) {
	const config = `
current-context: c
contexts: [{name: c, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1", %s}}]
users: [{name: u, user: {%s}}]`
	for text, want := range map[string]string{
		fmt.Sprintf(config, "", "token: hunter2"):                "<nil>",
		fmt.Sprintf(config, "", "exec: {command: hunter2}"):      "may not run a program",
		fmt.Sprintf(config, "", "auth-provider: {name: oidc}"):   "may not run a program",
		fmt.Sprintf(config, "", "tokenFile: token"):              "may not name a local file",
		fmt.Sprintf(config, "", "client-key: key"):               "may not name a local file",
		fmt.Sprintf(config, "", "client-certificate: cert"):      "may not name a local file",
		fmt.Sprintf(config, "certificate-authority: ca.crt", ""): "may not name a local file",
		"users: hunter2": "cannot be parsed",
		"":               "has no current context",
	} {
		if _, err := parseKubeconfig([]byte(text)); !strings.Contains(fmt.Sprint(err), want) ||
			strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("got %v, want %q, for:%s", err, want, text)
		}
	}
}
