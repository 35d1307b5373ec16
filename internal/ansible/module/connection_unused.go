package module

import (
	"strings"

	"k8s.io/client-go/rest"
)

// unused returns a warning for each parameter that has no say in cfg. With most, the task would reach another server,
// or act as another user, than its author thinks.
func (c *connection) unused(cfg *rest.Config) (warnings []string) {
	kubeconfig, isPath := scalarText(c.Kubeconfig)
	proxyLogin := c.ProxyHeaders.ProxyBasicAuth
	for _, check := range []struct {
		applies bool
		warning string
	}{
		{c.needsNoKubeconfig() && (kubeconfig != "" || !isPath || c.Context != ""),
			"kubeconfig and context have no effect, since host and a login come from parameters or K8S_AUTH_*"},
		{c.APIKey != "" && (cfg.CertFile != "" || len(cfg.CertData) > 0),
			"api_key has no effect if the server accepts the client certificate that the connection also has"},
		{c.APIKey != "" && c.Username+c.Password != "", "username and password have no effect with api_key"},
		{(c.Username == "") != (c.Password == ""), "username and password have no effect without each other"},
		{proxyLogin != "" && (c.Proxy == "" || !strings.Contains(proxyLogin, ":")),
			"proxy_basic_auth has no effect without proxy, or unless it has the form USER:PASSWORD"},
	} {
		if check.applies {
			warnings = append(warnings, check.warning)
		}
	}
	return warnings
}
