package sandbox

import (
	"fmt"
	"os"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const contextName = "pando-sandbox"

// writeKubeconfig sets the sandbox's cluster and user in the file at path. Contexts and users
// that were added to it by hand stay.
func writeKubeconfig(path string, port int, caCert []byte, user keyPair) error {
	config, err := clientcmd.LoadFromFile(path)
	if err != nil {
		config = clientcmdapi.NewConfig()
	}
	config.Clusters[contextName] = &clientcmdapi.Cluster{
		Server: "https://" + address(port), CertificateAuthorityData: caCert,
	}
	config.AuthInfos[contextName] = &clientcmdapi.AuthInfo{ClientCertificateData: user.cert, ClientKeyData: user.key}
	if config.Contexts[contextName] == nil {
		config.Contexts[contextName] = &clientcmdapi.Context{Cluster: contextName, AuthInfo: contextName}
	}
	if config.Contexts[config.CurrentContext] == nil {
		config.CurrentContext = contextName
	}
	data, err := clientcmd.Write(*config)
	if err != nil {
		return err
	}
	return writeFile(path, data)
}

// adminKubeconfig is the sandbox's own copy of the kubeconfig, which no user edits.
func (f folder) adminKubeconfig() string { return f.pki("admin.kubeconfig") }

func (f folder) controllersKubeconfig() string { return f.pki("controllers.kubeconfig") }

// adminConfig returns full rights, with no client-side rate limit.
func (f folder) adminConfig() (*rest.Config, error) {
	file, err := clientcmd.LoadFromFile(f.adminKubeconfig())
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", f.adminKubeconfig(), err)
	}
	config.QPS = -1
	return config, nil
}

// restoreKubeconfig puts back the user's kubeconfig if it was deleted while the sandbox ran.
func (f folder) restoreKubeconfig() error {
	if _, err := os.Stat(f.kubeconfig()); err == nil {
		return nil
	}
	data, err := os.ReadFile(f.adminKubeconfig())
	if err != nil {
		return err
	}
	return writeFile(f.kubeconfig(), data)
}
