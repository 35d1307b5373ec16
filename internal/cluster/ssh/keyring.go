package ssh

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// keyring finds the keys to log in with.
type keyring struct {
	named []*key // from Options
	home  string

	mu     sync.Mutex
	files  map[string]*key
	agents map[string]*agentConn
}

type agentConn struct {
	agent.Agent
	conn net.Conn
}

func newKeyring(options Options) (*keyring, error) {
	k := &keyring{home: options.Home, files: map[string]*key{}, agents: map[string]*agentConn{}}
	for _, path := range options.KeyFiles {
		key, err := k.file(path)
		if err != nil {
			return nil, err
		}
		k.named = append(k.named, key)
	}
	for i, pem := range options.Keys {
		key, err := parseKey(fmt.Sprintf("given key %d", i+1), pem)
		if err != nil {
			return nil, err
		}
		k.named = append(k.named, key)
	}
	return k, nil
}

func (k *keyring) file(path string) (*key, error) {
	if key := k.files[path]; key != nil {
		return key, nil
	}
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read SSH key: %w", err)
	}
	key, err := parseKey(path, pem)
	if err != nil {
		return nil, err
	}
	if key.public == nil {
		key.public = readPublicKey(path + ".pub")
	}
	key.certificate, _ = readPublicKey(path + "-cert.pub").(*ssh.Certificate)
	k.files[path] = key
	return key, nil
}

func readPublicKey(path string) ssh.PublicKey {
	text, _ := os.ReadFile(path)
	public, _, _, _, _ := ssh.ParseAuthorizedKey(text)
	return public
}

func (k *keyring) agentSigners(socket string) ([]ssh.Signer, error) {
	if socket == "" {
		return nil, nil
	}
	if k.agents[socket] == nil {
		conn, err := net.Dial("unix", socket) //nolint:noctx // a local socket answers at once
		if err != nil {
			return nil, err
		}
		k.agents[socket] = &agentConn{agent.NewClient(conn), conn}
	}
	return k.agents[socket].Signers()
}

func (k *keyring) close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, a := range k.agents {
		_ = a.conn.Close()
	}
}

// loginKeys is the keys for one login in the order to try them, and why others were left out.
type loginKeys struct {
	signers  []ssh.Signer
	names    []string
	problems []string
	seen     map[string]bool
	// withoutPublicKey are encrypted keys that cannot be offered until they are unlocked.
	withoutPublicKey []*key
}

// loginKeys puts named keys first, since sshd hangs up after six wrong ones and an agent may have more.
// Keys that need a passphrase and were not named come last, so that nobody is asked for one needlessly.
func (k *keyring) loginKeys(r *route) loginKeys {
	k.mu.Lock()
	defer k.mu.Unlock()
	o := loginKeys{seen: map[string]bool{}}
	inAgent, err := k.agentSigners(r.agentSocket)
	if err != nil {
		o.problems = append(o.problems, "the SSH agent does not answer: "+err.Error())
	}
	for _, key := range k.named {
		o.addKey(key, inAgent)
	}
	var locked []*key
	for _, path := range k.candidates(r) {
		key, err := k.file(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			o.problems = append(o.problems, err.Error())
		case key.locked() && key.in(inAgent) == nil:
			locked = append(locked, key)
		default:
			o.addKey(key, inAgent)
		}
	}
	if !r.identitiesOnly {
		for _, signer := range inAgent {
			o.add("the agent's "+ssh.FingerprintSHA256(signer.PublicKey()), signer)
		}
	}
	for _, key := range locked {
		o.addKey(key, nil)
	}
	return o
}

func (k *keyring) candidates(r *route) []string {
	if len(r.keyFiles) > 0 || k.home == "" {
		return r.keyFiles
	}
	dir := filepath.Join(k.home, ".ssh")
	return []string{filepath.Join(dir, "id_ed25519"), filepath.Join(dir, "id_ecdsa"), filepath.Join(dir, "id_rsa")}
}

func (o *loginKeys) addKey(key *key, inAgent []ssh.Signer) {
	signer := key.in(inAgent)
	if signer == nil && key.public == nil && key.locked() {
		o.withoutPublicKey = append(o.withoutPublicKey, key)
		return
	}
	if signer == nil {
		var err error
		if signer, err = key.signer(); err != nil {
			o.problems = append(o.problems, err.Error())
			return
		}
	}
	if key.certificate != nil {
		if certified, err := ssh.NewCertSigner(key.certificate, signer); err == nil {
			o.add(key.name+"-cert.pub", certified)
		}
	}
	o.add(key.name, signer)
}

func (o *loginKeys) add(name string, signer ssh.Signer) {
	if id := string(signer.PublicKey().Marshal()); !o.seen[id] {
		o.seen[id] = true
		o.signers, o.names = append(o.signers, signer), append(o.names, name)
	}
}

// authError explains why the server accepted no key.
func (o *loginKeys) authError() error {
	if len(o.withoutPublicKey) > 0 {
		return &lockedError{o.withoutPublicKey[0]}
	}
	reasons := o.problems
	if len(o.names) > 0 {
		reasons = append([]string{"the server accepted none of " + strings.Join(o.names, ", ")}, reasons...)
	}
	if len(reasons) == 0 {
		reasons = []string{"found no key to offer"}
	}
	return fmt.Errorf("%w: %s; check the user", ErrAuth, strings.Join(reasons, "; "))
}
