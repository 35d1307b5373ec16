package kubeadm

import (
	"bytes"
	"slices"
	"strings"
)

// Where Kubespray keeps what kubeadm has elsewhere.
const (
	// KubesprayPKIDir is the folder to which PKIDir is a link.
	KubesprayPKIDir = "/etc/kubernetes/ssl"
	// KubesprayEncryptionFile has the place of EncryptionFile.
	KubesprayEncryptionFile = PKIDir + "/secrets_encryption.yaml"
)

// WithKubeadmPaths returns a manifest or a configuration of Kubespray's with the path to the keys that all hosts have.
func WithKubeadmPaths(text []byte) []byte {
	return bytes.ReplaceAll(text, []byte(KubesprayPKIDir), []byte(PKIDir))
}

// KubeletAddress returns the address that a kubelet's configuration binds it to, or "".
func KubeletAddress(config []byte) string {
	return settingsOf("KubeletConfiguration", config)["address"]
}

// EtcdServers returns the members that an API server's manifest lists, as cluster.EtcdServersKey has them.
func EtcdServers(manifest []byte) string {
	pod := parsePod(manifest)
	if pod == nil {
		return ""
	}
	servers := strings.Split(flagsOf(&pod.Containers[0])["etcd-servers"], ",")
	slices.Sort(servers)
	return strings.Join(servers, ",")
}
