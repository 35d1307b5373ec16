package planfile

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"encoding/json"
	"slices"

	"github.com/pando-k8s/pando/apply"
)

// key makes the digests of one plan. It is random, and the file has it only in encrypted form.
type key []byte

func (k key) sum(data []byte) []byte {
	mac := hmac.New(sha256.New, k)
	mac.Write(data)
	return mac.Sum(nil)
}

// digest covers values that came from JSON or YAML, and so can be encoded.
func (k key) digest(values ...any) string {
	data, _ := json.Marshal(values)
	// An invalid byte is encoded as an escape, and as the character itself once it has been read back.
	data = bytes.ReplaceAll(data, []byte(`\ufffd`), []byte("\ufffd"))
	return hex.EncodeToString(k.sum(data)[:16])
}

// target identifies the cluster, and guards the key, by random IDs that the file does not contain:
// the UIDs of objects, or the machine IDs of hosts. Any one of them recovers the key.
type target struct {
	Salt     []byte   `json:"salt"`
	KeyCheck string   `json:"keyCheck"`
	Anchors  []anchor `json:"anchors"`
}

// anchor is the key, encrypted with the ID of an object or of a host.
type anchor struct {
	Object       apply.ObjectID `json:"object,omitzero"`
	Host         string         `json:"host,omitempty"`
	EncryptedKey []byte         `json:"encryptedKey"`
}

func newTarget() (target, key) {
	salt, k := make([]byte, sha256.Size), make(key, sha256.Size)
	_, _ = rand.Read(salt) // It never fails.
	_, _ = rand.Read(k)
	return target{Salt: salt, KeyCheck: k.digest("check")}, k
}

func (t target) isComplete() bool {
	isShort := func(a anchor) bool { return len(a.EncryptedKey) != sha256.Size }
	return len(t.Salt) == sha256.Size && len(t.Anchors) > 0 && !slices.ContainsFunc(t.Anchors, isShort)
}

// crypt encrypts or decrypts a key. The salt is new for each plan, so no pad serves two keys.
func (t target) crypt(text []byte, id string) []byte {
	pad := key(t.Salt).sum([]byte(id))
	subtle.XORBytes(pad, pad, text)
	return pad
}

func (t *target) add(a anchor, id string, k key) {
	a.EncryptedKey = t.crypt(k, id)
	t.Anchors = append(t.Anchors, a)
}

// unlock returns the key, or nil if the anchor had another ID when the plan was made.
func (t target) unlock(a anchor, id string) key {
	if k := key(t.crypt(a.EncryptedKey, id)); k.digest("check") == t.KeyCheck {
		return k
	}
	return nil
}
