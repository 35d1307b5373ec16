package kubeapi

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"
	bootstraputil "k8s.io/cluster-bootstrap/token/util"
)

// CreateBootstrapToken creates a token for one join. It returns a kubeconfig with it, and a function that revokes it.
func (c *Client) CreateBootstrapToken(
	ctx context.Context, node, endpoint string, lifetime time.Duration,
) (kubeconfig []byte, revoke func(), err error) {
	token, err := bootstraputil.GenerateBootstrapToken()
	if err != nil {
		return nil, nil, err
	}
	id, secret, _ := strings.Cut(token, ".")
	secrets, name := c.clientset.CoreV1().Secrets(metav1.NamespaceSystem), bootstraputil.BootstrapTokenSecretName(id)
	_, err = secrets.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Type:       bootstrapapi.SecretTypeBootstrapToken,
		StringData: map[string]string{
			bootstrapapi.BootstrapTokenIDKey:               id,
			bootstrapapi.BootstrapTokenSecretKey:           secret,
			bootstrapapi.BootstrapTokenDescriptionKey:      "Made by Pando for the join of " + node,
			bootstrapapi.BootstrapTokenExpirationKey:       time.Now().Add(lifetime).UTC().Format(time.RFC3339),
			bootstrapapi.BootstrapTokenUsageAuthentication: "true",
			bootstrapapi.BootstrapTokenExtraGroupsKey:      "system:bootstrappers:kubeadm:default-node-token",
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return nil, nil, fmt.Errorf("make a bootstrap token: %w", err)
	}
	server := &clientcmdapi.Cluster{Server: "https://" + endpoint, CertificateAuthorityData: c.config.CAData}
	kubeconfig, err = clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"kubernetes": server},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"join": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"join": {Cluster: "kubernetes", AuthInfo: "join"}},
		CurrentContext: "join",
	})
	// A token that cannot be revoked expires. An interrupted run leaves its token, since its join goes on and needs it.
	return kubeconfig, func() { _ = secrets.Delete(ctx, name, metav1.DeleteOptions{}) }, err
}
