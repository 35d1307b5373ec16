package keys

import (
	"crypto"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"

	"k8s.io/client-go/util/keyutil"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
)

// An API server signs tokens with the first file, and accepts those of any key in the second.
const (
	tokenKeyFile        = kubeadm.PKIDir + "/sa.key"
	tokenPublicKeysFile = kubeadm.PKIDir + "/sa.pub"
)

// tokenKeyChange is a new key for ServiceAccount tokens, and the public keys that it replaces. All are in PEM.
type tokenKeyChange struct {
	Old    []byte `json:"old"`
	Public []byte `json:"public"`
	Key    []byte `json:"key"`
}

func newTokenKey(files Files) (*tokenKeyChange, error) {
	old, err := keyutil.ParsePublicKeysPEM(files[tokenPublicKeysFile])
	if err != nil {
		return nil, fmt.Errorf("%s is missing, or holds no public key", tokenPublicKeysFile)
	}
	key, encoded, err := newKeyLike(old[0])
	if err != nil {
		return nil, fmt.Errorf("replace %s: %w", tokenKeyFile, err)
	}
	der, err := x509.MarshalPKIXPublicKey(key.Public())
	public := pem.EncodeToMemory(&pem.Block{Type: keyutil.PublicKeyBlockType, Bytes: der})
	return &tokenKeyChange{Old: files[tokenPublicKeysFile], Public: public, Key: encoded}, err
}

func (c *tokenKeyChange) changes(action cluster.Action) []Change {
	changes := []Change{{tokenPublicKeysFile, joinPEM(c.Old, c.Public)}, {tokenKeyFile, c.Key}}
	if action == cluster.TrustNewKey {
		return changes[:1]
	}
	if action == cluster.DropOldKey {
		changes[0].Content = c.Public
	}
	return changes
}

// IsNewToken reports whether a token, or its header alone, names the rotation's new key as its signer.
func (s *Set) IsNewToken(token string) bool { return signedWith(token, s.ServiceAccount.Public) }

// IsOldToken reports whether it names a key that the rotation drops. A token of another issuer is neither.
func (s *Set) IsOldToken(token string) bool { return signedWith(token, s.ServiceAccount.Old) }

// signedWith relies on Kubernetes' key IDs, which are digests of the public keys.
func signedWith(token string, publicKeys []byte) bool {
	var header struct {
		KeyID string `json:"kid"`
	}
	encoded, _, _ := strings.Cut(token, ".")
	text, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || json.Unmarshal(text, &header) != nil {
		return false
	}
	parsed, _ := keyutil.ParsePublicKeysPEM(publicKeys)
	return slices.ContainsFunc(parsed, func(key any) bool { return keyID(key) == header.KeyID })
}

func keyID(key crypto.PublicKey) string {
	der, _ := x509.MarshalPKIXPublicKey(key) // which takes every key that ParsePublicKeysPEM returns
	digest := sha256.Sum256(der)
	return base64.RawURLEncoding.EncodeToString(digest[:])
}
