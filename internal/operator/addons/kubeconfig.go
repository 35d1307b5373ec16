package addons

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/internal/operator/clusterapi"
)

// readKubeconfig says how to reach a cluster of a fleet, from its Secret.
func readKubeconfig(ctx context.Context, server client.Reader, namespace, cluster string) (*rest.Config, error) {
	secret := &corev1.Secret{}
	key := client.ObjectKey{Namespace: namespace, Name: cluster + clusterapi.KubeconfigSuffix}
	if err := server.Get(ctx, key, secret); err != nil {
		return nil, err
	}
	return configOf(cluster, secret.Data[clusterapi.KubeconfigKey])
}

func configOf(cluster string, kubeconfig []byte) (*rest.Config, error) {
	cfg, err := parseKubeconfig(kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig in Secret %s, key %s, %w",
			cluster+clusterapi.KubeconfigSuffix, clusterapi.KubeconfigKey, err)
	}
	return cfg, nil
}

// parseKubeconfig accepts only a kubeconfig that needs nothing from the operator's machine.
// Its errors quote none of the text, which contains credentials.
func parseKubeconfig(data []byte) (*rest.Config, error) {
	config, err := clientcmd.Load(data)
	if err != nil {
		return nil, errors.New("cannot be parsed")
	}
	for _, user := range config.AuthInfos {
		if user.Exec != nil || user.AuthProvider != nil {
			return nil, errors.New("may not run a program (exec, auth-provider); " +
				"give it a token or a client certificate")
		}
		if user.TokenFile != "" || user.ClientCertificate != "" || user.ClientKey != "" {
			return nil, errors.New("may not name a local file; use token, client-certificate-data and client-key-data")
		}
	}
	for _, cluster := range config.Clusters {
		if cluster.CertificateAuthority != "" {
			return nil, errors.New("may not name a local file; use certificate-authority-data")
		}
	}
	// Unlike the usual loader, this one never falls back to the operator's own cluster.
	cfg, err := clientcmd.NewNonInteractiveClientConfig(*config, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, errors.New("has no current context with a server and valid credentials")
	}
	return cfg, nil
}
