package module

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"golang.org/x/net/http/httpproxy"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/pando-k8s/pando/kube"
)

// connection holds the parameters that say how to reach the server, and as whom.
type connection struct {
	Kubeconfig        json.RawMessage `param:"kubeconfig"`
	Context           string          `param:"context"`
	Host              string          `param:"host"`
	APIKey            string          `param:"api_key"`
	Username          string          `param:"username"`
	Password          string          `param:"password"`
	ClientCert        path            `param:"client_cert,cert_file"`
	ClientKey         path            `param:"client_key,key_file"`
	CACert            path            `param:"ca_cert,ssl_ca_cert"`
	ValidateCerts     *bool           `param:"validate_certs,verify_ssl"`
	Proxy             string          `param:"proxy"`
	NoProxy           string          `param:"no_proxy"`
	ProxyHeaders      proxyHeaders    `param:"proxy_headers"`
	PersistConfig     *bool           `param:"persist_config"`
	ImpersonateUser   string          `param:"impersonate_user"`
	ImpersonateGroups []string        `param:"impersonate_groups"`
}

type proxyHeaders struct {
	ProxyBasicAuth string `param:"proxy_basic_auth"`
	BasicAuth      string `param:"basic_auth"`
	UserAgent      string `param:"user_agent"`
}

// connect gives t its client. It sends no request.
func (c *connection) connect(t *task) error {
	if err := fillFromEnvironment("K8S_AUTH_", reflect.ValueOf(c).Elem()); err != nil {
		return err
	}
	c.APIKey = strings.TrimSpace(c.APIKey)
	_, proxyPassword, _ := strings.Cut(c.ProxyHeaders.ProxyBasicAuth, ":")
	t.keepCredentials(c.APIKey, c.Password, proxyPassword)
	cfg, err := c.baseConfig()
	if err != nil {
		return err
	}
	t.keepCredentials(cfg.BearerToken, cfg.Password)
	c.override(cfg)
	if cfg.Impersonate.UserName == "" && len(c.ImpersonateGroups) > 0 {
		return errors.New("impersonate_groups needs impersonate_user")
	}
	for _, warning := range c.unused(cfg) {
		t.warn(warning)
	}
	if err := errors.Join(c.setProxy(cfg), c.checkFiles()); err != nil {
		return err
	}
	t.client, err = kube.New(cfg, kube.Options{CacheDir: t.cacheDir, OnWarning: t.warn})
	return err
}

// keepCredentials hides values in all messages. It must be called before any request.
func (t *task) keepCredentials(values ...string) {
	for _, value := range values {
		if value != "" {
			t.secrets.Add(value)
		}
	}
}

// fillFromEnvironment sets each parameter that is not given from the variable of its name, or else of its alias.
func fillFromEnvironment(prefix string, v reflect.Value) error {
	for _, p := range paramsOf(v) {
		for _, name := range p.names {
			var err error
			variable := prefix + strings.ToUpper(name)
			switch value := os.Getenv(variable); {
			case !p.value.IsZero():
			case p.value.Kind() == reflect.Struct:
				err = fillFromEnvironment(variable+"_", p.value)
			case value != "":
				quoted, _ := json.Marshal(value) // a string always encodes
				err = p.set(p.value, quoted)
			}
			if err != nil {
				return fmt.Errorf("%s %w", variable, err)
			}
		}
	}
	return nil
}

func (c *connection) needsNoKubeconfig() bool {
	hasLogin := c.APIKey != "" || c.Username != "" && c.Password != "" || c.ClientCert != "" && c.ClientKey != ""
	return c.Host != "" && hasLogin
}

// baseConfig returns the configuration that the other parameters then override.
func (c *connection) baseConfig() (*rest.Config, error) {
	if c.needsNoKubeconfig() {
		return &rest.Config{}, nil
	}
	paths, isPath := scalarText(c.Kubeconfig)
	if !isPath {
		return c.fromDict()
	}
	if paths == "" && c.Context == "" {
		if cfg, err := rest.InClusterConfig(); err == nil {
			return cfg, nil
		}
	}
	if content.MatchString(paths) {
		return nil, errors.New("kubeconfig must be a path or a dict; " +
			"pass a kubeconfig's text through from_yaml, and base64 through b64decode first")
	}
	paths = cmp.Or(paths, os.Getenv(clientcmd.RecommendedConfigPathEnvVar), "~/.kube/config")
	rules := &clientcmd.ClientConfigLoadingRules{}
	for _, each := range filepath.SplitList(paths) {
		rules.Precedence = append(rules.Precedence, expandPath(each))
	}
	loaded, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	if len(loaded.Clusters) == 0 {
		return nil, fmt.Errorf("the task's host has no kubeconfig with a cluster at %s; "+
			"set kubeconfig, or host and api_key", paths)
	}
	return clientcmd.NewNonInteractiveClientConfig(*loaded, c.Context, &clientcmd.ConfigOverrides{},
		rules).ClientConfig()
}

func (c *connection) fromDict() (*rest.Config, error) {
	loaded, err := clientcmd.Load(c.Kubeconfig)
	if err != nil {
		return nil, errors.New("the parameter kubeconfig is no valid kubeconfig") // The cause may quote it.
	}
	if c.persists() {
		return nil, errors.New("persist_config needs kubeconfig to be a path")
	}
	return clientcmd.NewNonInteractiveClientConfig(*loaded, c.Context, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
}

func (c *connection) persists() bool { return c.PersistConfig != nil && *c.PersistConfig }

func (c *connection) override(cfg *rest.Config) {
	if cfg.Host = cmp.Or(c.Host, cfg.Host); !strings.Contains(cfg.Host, "://") {
		cfg.Host = "https://" + cfg.Host // client-go would send the token over plain HTTP.
	}
	if c.APIKey != "" || c.Username != "" && c.Password != "" {
		cfg.BearerTokenFile, cfg.ExecProvider, cfg.AuthProvider = "", nil, nil
		cfg.BearerToken, cfg.Username, cfg.Password = c.APIKey, "", ""
		if c.APIKey == "" {
			cfg.Username, cfg.Password = c.Username, c.Password
		}
	}
	if c.ClientCert != "" {
		cfg.CertFile, cfg.CertData = string(c.ClientCert), nil
	}
	if c.ClientKey != "" {
		cfg.KeyFile, cfg.KeyData = string(c.ClientKey), nil
	}
	if c.CACert != "" {
		cfg.CAFile, cfg.CAData = string(c.CACert), nil
	}
	if c.ValidateCerts != nil {
		cfg.Insecure = !*c.ValidateCerts
	}
	if cfg.Insecure {
		cfg.CAFile, cfg.CAData = "", nil
	}
	if c.ImpersonateUser != "" || len(c.ImpersonateGroups) > 0 {
		cfg.Impersonate = rest.ImpersonationConfig{UserName: c.ImpersonateUser, Groups: c.ImpersonateGroups}
	}
	if !c.persists() {
		cfg.AuthConfigPersister = noPersister{}
	}
}

// checkFiles catches a key that is given in place of its path, which the error of opening it would print.
func (c *connection) checkFiles() error {
	for _, file := range []path{c.ClientCert, c.ClientKey, c.CACert} {
		if strings.Contains(string(file), "-----BEGIN") || content.MatchString(string(file)) {
			return errors.New("client_cert, client_key and ca_cert must be paths, not PEM text or base64")
		}
	}
	return nil
}

type noPersister struct{}

func (noPersister) Persist(map[string]string) error { return nil }

func (c *connection) setProxy(cfg *rest.Config) error {
	headers := c.ProxyHeaders
	switch {
	case headers.BasicAuth != "":
		return errors.New("basic_auth of proxy_headers is not supported; log in to a proxy with proxy_basic_auth")
	case headers.UserAgent != "":
		return errors.New("user_agent of proxy_headers is not supported")
	case c.Proxy == "" && c.NoProxy == "":
		return nil
	}
	proxies := httpproxy.FromEnvironment()
	if c.Proxy != "" {
		proxy, err := url.Parse(c.Proxy)
		if err != nil || proxy.Host == "" {
			return errors.New("proxy must be a URL, such as http://proxy.example:3128")
		}
		if user, password, ok := strings.Cut(headers.ProxyBasicAuth, ":"); ok {
			proxy.User = url.UserPassword(user, password)
		}
		if c.NoProxy == "" {
			cfg.Proxy = http.ProxyURL(proxy)
			return nil
		}
		proxies.HTTPProxy, proxies.HTTPSProxy = proxy.String(), proxy.String()
	}
	proxies.NoProxy = c.NoProxy
	choose := proxies.ProxyFunc()
	cfg.Proxy = func(r *http.Request) (*url.URL, error) { return choose(r.URL) }
	return nil
}
