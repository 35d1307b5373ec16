package kubeadm

import "bytes"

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
