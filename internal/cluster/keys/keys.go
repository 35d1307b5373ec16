// Package keys makes the new keys of a rotation, and works out how each of its steps changes a host's files.
// It does no I/O, and its errors never quote a file.
package keys

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"k8s.io/client-go/util/keyutil"

	"github.com/pando-k8s/pando/internal/cluster"
)

// format is the version of the stored Set.
const format = 1

// Files has the content of a host's files by their paths. One that does not exist has no entry.
type Files map[string][]byte

// Change is the new content of a file. Without any, the file is removed.
type Change struct {
	Path    string
	Content []byte
}

// Set has the keys of one rotation, and what they replace. Control planes keep it until the rotation ends,
// so that any step can be repeated, whatever an interrupted one has left.
type Set struct {
	Format int                  `json:"format"`
	Kind   cluster.RotationKind `json:"kind"`
	Number int                  `json:"number"`

	// CAs are by the path of their files, without the extension.
	CAs            map[string]caChange `json:"cas,omitempty"`
	ServiceAccount *tokenKeyChange     `json:"serviceAccount,omitempty"`
	Encryption     *encryptionChange   `json:"encryption,omitempty"`
}

// Host is what new certificates depend on, apart from a host's files.
type Host struct {
	Record cluster.HostRecord
	// Now is by the host's clock, and Life is how long a new certificate is valid.
	Now  time.Time
	Life time.Duration
}

// Paths lists the files that a rotation of a kind reads and may change.
func Paths(kind cluster.RotationKind) []string {
	switch kind {
	case cluster.CARotation:
		return certificatePaths()
	case cluster.EncryptionKeyRotation:
		return []string{encryptionFile}
	default:
		return []string{tokenKeyFile, tokenPublicKeysFile}
	}
}

// Generate makes the keys of a rotation, given a control plane's files. Each is of the type of the one that it
// replaces. The host's Life is that of a new CA, and etcd's is replaced only if Pando runs etcd.
func Generate(r cluster.Rotation, files Files, host Host, withEtcd bool) (_ *Set, err error) {
	set := &Set{Format: format, Kind: r.Kind, Number: r.Number}
	switch r.Kind {
	case cluster.CARotation:
		set.CAs, err = newCAs(files, host, withEtcd)
	case cluster.EncryptionKeyRotation:
		set.Encryption, err = newEncryptionKey(files[encryptionFile])
	default:
		set.ServiceAccount, err = newTokenKey(files)
	}
	return set, err
}

// Encode returns the set as a control plane stores it.
func (s *Set) Encode() ([]byte, error) { return json.Marshal(s) }

// Decode reads what Encode returned for a rotation.
func Decode(data []byte, r cluster.Rotation) (*Set, error) {
	var set Set
	err := json.Unmarshal(data, &set)
	complete := map[cluster.RotationKind]bool{
		cluster.CARotation:                len(set.CAs[clusterCA].Key) > 0,
		cluster.EncryptionKeyRotation:     set.Encryption != nil,
		cluster.ServiceAccountKeyRotation: set.ServiceAccount != nil,
	}
	switch {
	case set.Format > format:
		return nil, fmt.Errorf("it has format %d, which needs a newer Pando", set.Format)
	case err != nil || !complete[set.Kind]:
		return nil, errors.New("it is damaged")
	case set.Kind != r.Kind || set.Number != r.Number:
		return nil, errors.New("it is of another rotation")
	}
	return &set, nil
}

// Changes returns what takes a host's files to where the action leaves them: TrustNewKey, UseNewKey or DropOldKey.
func (s *Set) Changes(action cluster.Action, files Files, host Host) (changes []Change, err error) {
	switch s.Kind {
	case cluster.CARotation:
		changes, err = s.certificateChanges(action, files, host)
	case cluster.EncryptionKeyRotation:
		changes, err = s.Encryption.changes(action)
	default:
		changes = s.ServiceAccount.changes(action)
	}
	return differing(changes, files), err
}

func differing(changes []Change, files Files) (different []Change) {
	for _, c := range changes {
		if !bytes.Equal(c.Content, files[c.Path]) {
			different = append(different, c)
		}
	}
	return different
}

// newKeyLike returns a new private key of the type and size of a public one, and the same in PEM.
func newKeyLike(old crypto.PublicKey) (key crypto.Signer, encoded []byte, err error) {
	switch old := old.(type) {
	case *rsa.PublicKey:
		key, err = rsa.GenerateKey(rand.Reader, max(old.N.BitLen(), 2048))
	case *ecdsa.PublicKey:
		key, err = ecdsa.GenerateKey(old.Curve, rand.Reader)
	default:
		err = errors.New("its key is neither RSA nor ECDSA")
	}
	if err != nil {
		return nil, nil, err
	}
	encoded, err = keyutil.MarshalPrivateKeyToPEM(key)
	return key, encoded, err
}

// joinPEM puts texts after one another, whether or not each ends its last line.
func joinPEM(texts ...[]byte) (joined []byte) {
	for _, text := range texts {
		if text = bytes.TrimSpace(text); len(text) > 0 {
			joined = append(append(joined, text...), '\n')
		}
	}
	return joined
}
