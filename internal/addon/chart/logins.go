package chart

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"

	dockerconfig "github.com/docker/cli/cli/config"
	"github.com/google/go-containerregistry/pkg/authn"
	"helm.sh/helm/v4/pkg/helmpath"
	clienttransport "k8s.io/client-go/transport"
	"sigs.k8s.io/yaml"
)

// Logins are the credentials for chart repositories and OCI registries.
type Logins struct {
	Repositories []Repository
	Registries   authn.Keychain
}

// Repository is an entry of Helm's repositories.yaml.
type Repository struct {
	Name     string `json:"name"`
	URL      string `json:"url"`
	Username string `json:"username"`
	Password string `json:"password"`
	CertFile string `json:"certFile"`
	KeyFile  string `json:"keyFile"`
	CAFile   string `json:"caFile"`
	Insecure bool   `json:"insecure_skip_tls_verify"`
	// PassCredentials sends the password also to other hosts that the repository's index names.
	PassCredentials bool `json:"pass_credentials_all"`
}

// UserLogins returns those of `helm repo add`, `helm registry login` and `docker login`.
func UserLogins() (Logins, error) {
	path := cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml"))
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Logins{}, err
	}
	var file struct {
		Repositories []Repository `json:"repositories"`
	}
	if yaml.Unmarshal(data, &file) != nil { // The parser's message may quote a password.
		return Logins{}, fmt.Errorf("%s is not valid; `helm repo list` says why", path)
	}
	helm := helmKeychain(cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json")))
	return Logins{Repositories: file.Repositories, Registries: authn.NewMultiKeychain(helm, authn.DefaultKeychain)}, nil
}

// helmKeychain is the path of the file that `helm registry login` writes, which has Docker's format.
type helmKeychain string

func (path helmKeychain) Resolve(registry authn.Resource) (authn.Authenticator, error) {
	file, err := os.Open(string(path))
	if errors.Is(err, fs.ErrNotExist) {
		return authn.Anonymous, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	config, err := dockerconfig.LoadFromReader(file)
	if err != nil {
		return nil, fmt.Errorf("%s is not valid; log in again with `helm registry login`", path)
	}
	login, err := config.GetAuthConfig(registry.RegistryStr())
	if err != nil || login.Password+login.IdentityToken == "" {
		return authn.Anonymous, err
	}
	return authn.FromConfig(authn.AuthConfig{
		Username: login.Username, Password: login.Password, IdentityToken: login.IdentityToken,
	}), nil
}

func (l Logins) repositoryNamed(alias string) string {
	for _, repository := range l.Repositories {
		if repository.Name == alias {
			return strings.TrimSuffix(repository.URL, "/")
		}
	}
	return ""
}

// repositoryOf returns the repository with the longest URL that u is below. A login in u itself takes precedence.
func (l Logins) repositoryOf(u *url.URL) (found Repository) {
	plain := u.Scheme + "://" + u.Host + u.Path
	for _, repository := range l.Repositories {
		if strings.HasPrefix(plain, strings.TrimSuffix(repository.URL, "/")+"/") &&
			len(repository.URL) > len(found.URL) {
			found = repository
		}
	}
	if u.User != nil {
		found.Username = u.User.Username()
		found.Password, _ = u.User.Password()
	}
	return found
}

// transportFor adds the login and the TLS settings of u's repository to base.
func (l Logins) transportFor(u *url.URL, base http.RoundTripper) (http.RoundTripper, error) {
	repository := l.repositoryOf(u)
	if repository.CAFile != "" || repository.CertFile != "" || repository.Insecure {
		var err error
		base, err = clienttransport.New(&clienttransport.Config{TLS: clienttransport.TLSConfig{
			CAFile: repository.CAFile, CertFile: repository.CertFile, KeyFile: repository.KeyFile,
			Insecure: repository.Insecure,
		}})
		if err != nil {
			return nil, fmt.Errorf("the TLS settings of the repository %q: %w", repository.Name, err)
		}
	}
	if repository.Username == "" {
		return base, nil
	}
	return &loginTransport{cmp.Or(base, http.DefaultTransport), u, repository}, nil
}

// loginTransport sends a repository's password to that repository's own host.
type loginTransport struct {
	next       http.RoundTripper
	origin     *url.URL
	repository Repository
}

func (t *loginTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	isOrigin := request.URL.Scheme == t.origin.Scheme && request.URL.Host == t.origin.Host
	isRedirect := request.Response != nil
	if isOrigin || (t.repository.PassCredentials && !isRedirect) {
		request = request.Clone(request.Context())
		request.SetBasicAuth(t.repository.Username, t.repository.Password)
	}
	return t.next.RoundTrip(request)
}
