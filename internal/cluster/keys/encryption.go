package keys

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
)

const encryptionFile = kubeadm.EncryptionFile

// encryptionConfiguration is the API server's. It encrypts with the first provider, and decrypts with any.
type encryptionConfiguration struct {
	APIVersion string               `json:"apiVersion"`
	Kind       string               `json:"kind"`
	Resources  []encryptedResources `json:"resources"`
}

type encryptedResources struct {
	Resources []string          `json:"resources"`
	Providers []json.RawMessage `json:"providers"`
}

// plaintext is the provider that stores and reads data as it is.
var plaintext = json.RawMessage(`{"identity":{}}`)

// encryptionChange is a provider with a new key, and those that it replaces.
type encryptionChange struct {
	Old      []json.RawMessage `json:"old"`
	Provider json.RawMessage   `json:"provider"`
}

// newEncryptionKey takes the present configuration, which is empty if encryption is being switched on.
func newEncryptionKey(present []byte) (*encryptionChange, error) {
	change := &encryptionChange{Old: []json.RawMessage{plaintext}}
	if len(present) > 0 {
		var config encryptionConfiguration
		if yaml.Unmarshal(present, &config) != nil || len(config.Resources) == 0 {
			return nil, fmt.Errorf("%s is no EncryptionConfiguration", encryptionFile)
		}
		// Anything else would be lost with the old key, since only Secrets are rewritten.
		if len(config.Resources) > 1 || !slices.Equal(config.Resources[0].Resources, []string{"secrets"}) {
			return nil, fmt.Errorf("%s encrypts more than Secrets, and a rotation rewrites only those", encryptionFile)
		}
		change.Old = config.Resources[0].Providers
	}
	key := make([]byte, 32)
	rand.Read(key)
	// Stored data names its key, so the name must differ from all earlier ones.
	change.Provider = fmt.Appendf(nil, `{"secretbox":{"keys":[{"name":"key-%s","secret":%q}]}}`,
		strings.ToLower(rand.Text()[:8]), base64.StdEncoding.EncodeToString(key))
	return change, nil
}

func (c *encryptionChange) changes(action cluster.Action) ([]Change, error) {
	providers := []json.RawMessage{c.Provider, plaintext}
	if action == cluster.TrustNewKey {
		providers = append(slices.Clip(c.Old), c.Provider)
	}
	if action == cluster.UseNewKey {
		providers = append(providers[:1], c.Old...)
	}
	content, err := yaml.Marshal(encryptionConfiguration{
		APIVersion: "apiserver.config.k8s.io/v1", Kind: "EncryptionConfiguration",
		Resources: []encryptedResources{{Resources: []string{"secrets"}, Providers: providers}},
	})
	return []Change{{encryptionFile, content}}, err
}
