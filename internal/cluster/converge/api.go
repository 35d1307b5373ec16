package converge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"
	bootstraputil "k8s.io/cluster-bootstrap/token/util"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

const (
	readyTimeout   = 10 * time.Second
	requestTimeout = 30 * time.Second
)

// api is one control plane's API server, reached through that host's sshd with its own admin credential.
type api struct {
	kubernetes.Interface
	config     *rest.Config
	kubeconfig []byte
}

func (s *Connection) apiOf(h *hostConn) (*api, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	credentials := h.seen.Credentials
	if h.api != nil && bytes.Equal(h.api.kubeconfig, credentials.Kubeconfig) {
		return h.api, nil
	}
	user, err := clientCertificate(credentials.Kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("/etc/kubernetes/admin.conf: %w", err)
	}
	config := &rest.Config{
		Host:            "https://" + netip.AddrPortFrom(h.seen.State.Record.IP, cluster.APIPort).String(),
		TLSClientConfig: rest.TLSClientConfig{CAData: credentials.CA, CertData: user.ClientCertificateData, KeyData: user.ClientKeyData},
		Dial:            h.Conn.DialContext,
		Proxy:           noProxy,
		QPS:             -1,
		UserAgent:       "pando",
		WarningHandler:  rest.NoWarnings{},
	}
	bounded := rest.CopyConfig(config)
	bounded.Timeout = requestTimeout
	client, err := kubernetes.NewForConfig(bounded)
	if err != nil {
		return nil, err
	}
	h.api = &api{Interface: client, config: config, kubeconfig: credentials.Kubeconfig}
	return h.api, nil
}

// clientCertificate takes only the certificate and its key from a host's kubeconfig,
// which could otherwise name a program to run or a file to read on this machine.
func clientCertificate(kubeconfig []byte) (*clientcmdapi.AuthInfo, error) {
	if config, err := clientcmd.Load(kubeconfig); err == nil && config.Contexts[config.CurrentContext] != nil {
		user := config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo]
		if user != nil && len(user.ClientCertificateData) > 0 && len(user.ClientKeyData) > 0 {
			return &clientcmdapi.AuthInfo{ClientCertificateData: user.ClientCertificateData, ClientKeyData: user.ClientKeyData}, nil
		}
	}
	return nil, errors.New("it is missing, or holds no client certificate")
}

var errFailedChecks = errors.New("the API server fails its checks")

// readySoon is ready, but asks again for a few seconds if checks fail, as etcd's does for a moment on a slow disk.
func (a *api) readySoon(ctx context.Context) (err error) {
	_ = wait.PollUntilContextTimeout(ctx, time.Second, 5*time.Second, true, func(context.Context) (bool, error) {
		err = a.ready(ctx)
		return !errors.Is(err, errFailedChecks), nil
	})
	return err
}

// ready says why the API server is not ready, if it is not.
func (a *api) ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	body, err := a.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).DoRaw(ctx)
	var failed []string
	for line := range strings.Lines(string(body)) {
		if check, ok := strings.CutPrefix(line, "[-]"); ok {
			name, _, _ := strings.Cut(check, " ")
			failed = append(failed, name)
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("%w of %s", errFailedChecks, strings.Join(failed, ", "))
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

// invite makes a bootstrap token for one join. It returns a kubeconfig with it, and a function that revokes it.
func (a *api) invite(ctx context.Context, node, endpoint string, life time.Duration) (kubeconfig []byte, revoke func(), err error) {
	token, err := bootstraputil.GenerateBootstrapToken()
	if err != nil {
		return nil, nil, err
	}
	id, secret, _ := strings.Cut(token, ".")
	secrets, name := a.CoreV1().Secrets(metav1.NamespaceSystem), bootstraputil.BootstrapTokenSecretName(id)
	_, err = secrets.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Type:       bootstrapapi.SecretTypeBootstrapToken,
		StringData: map[string]string{
			bootstrapapi.BootstrapTokenIDKey:               id,
			bootstrapapi.BootstrapTokenSecretKey:           secret,
			bootstrapapi.BootstrapTokenDescriptionKey:      "Made by Pando for the join of " + node,
			bootstrapapi.BootstrapTokenExpirationKey:       time.Now().Add(life).UTC().Format(time.RFC3339),
			bootstrapapi.BootstrapTokenUsageAuthentication: "true",
			bootstrapapi.BootstrapTokenExtraGroupsKey:      "system:bootstrappers:kubeadm:default-node-token",
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return nil, nil, fmt.Errorf("make a bootstrap token: %w", err)
	}
	kubeconfig, err = clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"kubernetes": {Server: "https://" + endpoint, CertificateAuthorityData: a.config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"join": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"join": {Cluster: "kubernetes", AuthInfo: "join"}},
		CurrentContext: "join",
	})
	// A token that cannot be revoked expires. So does that of a run that was stopped, whose join goes on and needs it.
	return kubeconfig, func() { _ = secrets.Delete(ctx, name, metav1.DeleteOptions{}) }, err
}

// permanentError is an error after which another attempt is of no use.
type permanentError struct{ error }

// retryUntilDone tries until attempt succeeds or ctx ends, and then returns the last error that says something.
func retryUntilDone(ctx context.Context, attempt func() error) error {
	var last error
	for {
		err := attempt()
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if _, final := errors.AsType[permanentError](err); final || errors.Is(err, ssh.ErrUnreachable) || sleep(ctx) != nil {
			return last
		}
	}
}

// noProxy keeps this machine's proxy variables from applying to connections that start on a host.
func noProxy(*http.Request) (*url.URL, error) { return nil, nil }
