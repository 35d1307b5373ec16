// Package kubeapi is all that converge does through a cluster's API server: Nodes and drains, bootstrap tokens,
// Pando's records in kube-system, and the rollouts of kube-proxy and CoreDNS.
package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const (
	// ReadyTimeout bounds one health check.
	ReadyTimeout   = 10 * time.Second
	requestTimeout = 30 * time.Second
)

// Client talks to one control plane's API server as an administrator.
type Client struct {
	clientset kubernetes.Interface
	config    *rest.Config
}

// Dial opens a connection from a host.
type Dial = func(ctx context.Context, network, address string) (net.Conn, error)

// New returns a client of the API server at address. ca is in PEM.
func New(address netip.AddrPort, ca []byte, user *clientcmdapi.AuthInfo, dial Dial) (*Client, error) {
	config := &rest.Config{
		Host: "https://" + address.String(),
		TLSClientConfig: rest.TLSClientConfig{
			CAData: ca, CertData: user.ClientCertificateData, KeyData: user.ClientKeyData,
		},
		Dial:           dial,
		Proxy:          noProxy,
		QPS:            -1,
		UserAgent:      "pando",
		WarningHandler: rest.NoWarnings{},
	}
	bounded := rest.CopyConfig(config)
	bounded.Timeout = requestTimeout
	clientset, err := kubernetes.NewForConfig(bounded)
	if err != nil {
		return nil, err
	}
	return &Client{clientset: clientset, config: config}, nil
}

// Config returns the client's configuration, without a timeout for requests.
func (c *Client) Config() *rest.Config { return c.config }

// ClientCertificate takes only the certificate and its key from a host's kubeconfig,
// which could otherwise name a program to run or a file to read on this machine.
func ClientCertificate(kubeconfig []byte) (*clientcmdapi.AuthInfo, error) {
	if config, err := clientcmd.Load(kubeconfig); err == nil && config.Contexts[config.CurrentContext] != nil {
		user := config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo]
		if user != nil && len(user.ClientCertificateData) > 0 && len(user.ClientKeyData) > 0 {
			return &clientcmdapi.AuthInfo{
				ClientCertificateData: user.ClientCertificateData, ClientKeyData: user.ClientKeyData,
			}, nil
		}
	}
	return nil, errors.New("it is missing, or holds no client certificate")
}

var errFailedChecks = errors.New("the API server fails its checks")

// ReadySoon is like Ready, but retries for a few seconds if checks fail, as etcd's does for a moment on a slow disk.
func (c *Client) ReadySoon(ctx context.Context) (err error) {
	_ = wait.PollUntilContextTimeout(ctx, time.Second, 5*time.Second, true, func(context.Context) (bool, error) {
		err = c.Ready(ctx)
		return !errors.Is(err, errFailedChecks), nil
	})
	return err
}

// Ready returns an error that names the failed checks, unless the API server is ready.
func (c *Client) Ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, ReadyTimeout)
	defer cancel()
	body, err := c.clientset.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).DoRaw(ctx)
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

// noProxy keeps this machine's proxy variables from applying to connections that start on a host.
func noProxy(*http.Request) (*url.URL, error) { return nil, nil }
