package ssh

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"sync"

	"golang.org/x/crypto/ssh"
)

// key is a private key that may still need its passphrase, or may only be held by an agent.
type key struct {
	name        string
	pem         []byte
	public      ssh.PublicKey // nil for an encrypted key in the old PEM format with no .pub beside it
	certificate *ssh.Certificate

	unlocking sync.Once
	mu        sync.Mutex
	unlocked  ssh.Signer
	unusable  error
}

func parseKey(name string, pem []byte) (*key, error) {
	k := &key{name: name, pem: pem}
	signer, err := ssh.ParsePrivateKey(pem)
	if err == nil {
		k.unlocked, k.public = signer, signer.PublicKey()
		return k, nil
	}
	if encrypted, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		k.public = encrypted.PublicKey
		return k, nil
	}
	// As with ssh, a public key picks one of the agent's.
	if public, _, _, _, notPublic := ssh.ParseAuthorizedKey(pem); notPublic == nil {
		k.public, k.unusable = public, fmt.Errorf("%s is a public key whose private key is not in the agent", name)
		return k, nil
	}
	return nil, fmt.Errorf("read SSH key %s: %w", name, err)
}

// in returns the one of signers that has this key, or nil.
func (k *key) in(signers []ssh.Signer) ssh.Signer {
	for _, signer := range signers {
		if k.public != nil && bytes.Equal(signer.PublicKey().Marshal(), k.public.Marshal()) {
			return signer
		}
	}
	return nil
}

func (k *key) locked() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.unlocked == nil && k.unusable == nil
}

func (k *key) signer() (ssh.Signer, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.unlocked == nil && k.unusable == nil {
		return lockedSigner{k}, nil
	}
	return k.unlocked, k.unusable
}

// unlock asks for the passphrase once for all hosts. Afterwards the key either signs or is unusable.
func (k *key) unlock(p *prompter) {
	k.unlocking.Do(func() {
		signer, err := k.decrypt(p)
		k.mu.Lock()
		defer k.mu.Unlock()
		k.unlocked, k.unusable = signer, err
	})
}

func (k *key) decrypt(p *prompter) (ssh.Signer, error) {
	for range maxPasswordAttempts {
		passphrase, err := p.secret(fmt.Sprintf("Passphrase for %s: ", k.name))
		if err != nil {
			return nil, fmt.Errorf("%s needs a passphrase: %w", k.name, err)
		}
		signer, err := ssh.ParsePrivateKeyWithPassphrase(k.pem, passphrase)
		if err == nil {
			return signer, nil
		}
		if len(passphrase) > 0 && !errors.Is(err, x509.IncorrectPasswordError) {
			return nil, fmt.Errorf("decrypt %s: %w", k.name, err)
		}
	}
	return nil, fmt.Errorf("wrong passphrase for %s", k.name)
}

// lockedSigner offers a key's public half. Only a server that would accept it asks for
// a signature, and only then is the passphrase worth asking for.
type lockedSigner struct{ key *key }

func (s lockedSigner) PublicKey() ssh.PublicKey { return s.key.public }

func (s lockedSigner) Sign(io.Reader, []byte) (*ssh.Signature, error) {
	return nil, &lockedError{s.key}
}

func (s lockedSigner) SignWithAlgorithm(io.Reader, []byte, string) (*ssh.Signature, error) {
	return nil, &lockedError{s.key}
}

type lockedError struct{ key *key }

func (e *lockedError) Error() string { return e.key.name + " needs a passphrase" }

const maxPasswordAttempts = 3

// prompter asks the user one thing at a time.
type prompter struct {
	ask    func(prompt string) ([]byte, error)
	asking sync.Mutex

	sudo          sync.Mutex
	sudoPasswords map[string][]byte // by user: the last one that worked
}

func (p *prompter) secret(prompt string) ([]byte, error) {
	if p.ask == nil {
		return nil, errors.New("there is no terminal to ask on")
	}
	p.asking.Lock()
	defer p.asking.Unlock()
	return p.ask(prompt)
}
