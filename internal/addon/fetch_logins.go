package addon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/internal/addon/git"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

// login returns the Secret that ref names, or nil without one.
func (f *fetching) login(ctx context.Context, ref *v1alpha1.SecretRef) (secret *Data, err error) {
	if ref != nil {
		secret = new(Data)
		*secret, err = f.data(ctx, nil, &v1alpha1.AddonSourceRef{Name: ref.Name})
	}
	return secret, err
}

// basicAuth drops the line end that a Secret made from a file has.
func basicAuth(secret *Data) (username, password string) {
	text := func(key string) string { return strings.TrimRight(string(secret.Files[key]), "\r\n") }
	return text(corev1.BasicAuthUsernameKey), text(corev1.BasicAuthPasswordKey)
}

func (f *fetching) gitClient(url string, secret *Data) (git.Client, error) {
	client := git.Client{Transport: f.Transport, AllowsHost: f.AllowsHost}
	switch isSSH := git.IsSSH(url); {
	case isSSH && secret != nil:
		key, knownHosts := secret.Files[corev1.SSHAuthPrivateKey], secret.Files["known_hosts"]
		if len(key) == 0 {
			key = secret.Files["identity"] // as Flux names it
		}
		if len(key) == 0 || len(knownHosts) == 0 {
			return client, fmt.Errorf("%s needs the keys ssh-privatekey and known_hosts", secret.Name)
		}
		client.SSH = ssh.Options{Keys: [][]byte{key}, KnownHosts: knownHosts}
	case isSSH && f.Local != nil:
		client.SSH = f.Local.ssh
	case isSSH:
		return client, errors.New("SSH needs a secretRef to a Secret with ssh-privatekey and known_hosts")
	case secret != nil:
		if client.Username, client.Password = basicAuth(secret); client.Password == "" {
			return client, fmt.Errorf("%s needs the keys username and password", secret.Name)
		}
	}
	return client, nil
}

// chartLogins returns the logins for a repository or a registry. A Secret's password goes only to the URL's host.
func (f *fetching) chartLogins(address string, secret *Data) (chart.Logins, error) {
	logins := f.chartLoader().Logins
	if secret == nil {
		return logins, nil
	}
	u, err := url.Parse(address)
	if err != nil { // Its message may quote a password.
		return logins, errors.New("it is not a valid URL")
	}
	if username, password := basicAuth(secret); password != "" {
		logins.Repositories = []chart.Repository{{URL: u.Scheme + "://" + u.Host, Username: username,
			Password: password}}
	}
	logins.Registries, err = secret.keychain(u.Host)
	return logins, err
}

// DockerConfig is the part of Docker's config.json that holds logins. Docker's own reader would also run the
// credential helpers that a Secret names.
type DockerConfig struct {
	Auths map[string]authn.AuthConfig `json:"auths"`
}

// keychain returns a Secret's logins. A plain username and password are for the one host.
func (d Data) keychain(host string) (keychain, error) {
	var config DockerConfig
	registries := keychain{}
	if username, password := basicAuth(&d); password != "" {
		registries.add(host, authn.AuthConfig{Username: username, Password: password})
	} else if json.Unmarshal(d.Files[corev1.DockerConfigJsonKey], &config) != nil || len(config.Auths) == 0 {
		return nil, fmt.Errorf("%s needs the keys username and password, or a valid .dockerconfigjson", d.Name)
	}
	for server, login := range config.Auths {
		registries.add(server, login)
	}
	return registries, nil
}

// RegistryLogin returns a Secret's username and password for one registry.
func (d Data) RegistryLogin(host string) (authn.AuthConfig, error) {
	logins, err := d.keychain(host)
	if err != nil {
		return authn.AuthConfig{}, err
	}
	registry, err := name.NewRegistry(host)
	login := logins[registry.RegistryStr()]
	if err != nil || login.Password == "" {
		return authn.AuthConfig{}, fmt.Errorf("%s has no password for %s", d.Name, host)
	}
	return authn.AuthConfig{Username: login.Username, Password: login.Password}, nil
}

// keychain has logins by the host of their registry.
type keychain map[string]authn.AuthConfig

func (k keychain) add(server string, login authn.AuthConfig) {
	host, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(server, "https://"), "http://"), "/")
	if registry, err := name.NewRegistry(host); err == nil {
		k[registry.RegistryStr()] = login
	}
}

func (k keychain) Resolve(registry authn.Resource) (authn.Authenticator, error) {
	if login, ok := k[registry.RegistryStr()]; ok {
		return authn.FromConfig(login), nil
	}
	return authn.Anonymous, nil
}
