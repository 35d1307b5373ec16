package backup

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"filippo.io/age"
)

// PassphraseVariable holds the passphrase, which as a flag would show in the process list.
const PassphraseVariable = "PANDO_BACKUP_PASSPHRASE"

// Recipients returns the age public keys to encrypt to, each given directly or as a file of keys.
// Without any keys, it returns the passphrase.
func Recipients(keys []string, passphrase string) ([]age.Recipient, error) {
	if len(keys) == 0 {
		if passphrase == "" {
			return nil, errors.New("a backup is always encrypted: set " + PassphraseVariable +
				", or name an age public key with --recipient")
		}
		recipient, err := age.NewScryptRecipient(passphrase)
		return []age.Recipient{recipient}, err
	}
	var recipients []age.Recipient
	for i, key := range keys {
		if text, err := os.ReadFile(key); err == nil {
			key = string(text)
		}
		parsed, err := age.ParseRecipients(strings.NewReader(key))
		if err != nil {
			// Neither the text nor the parser's message is shown: this may be a private key.
			return nil, fmt.Errorf("recipient %d is neither an age public key (age1...) nor a file of them", i+1)
		}
		recipients = append(recipients, parsed...)
	}
	return recipients, nil
}

// Identities returns what to try for decrypting: the age private keys in files, and the passphrase.
func Identities(files []string, passphrase string) ([]age.Identity, error) {
	var identities []age.Identity
	for _, file := range files {
		if strings.HasPrefix(file, "AGE-SECRET-KEY-") {
			return nil, errors.New("--identity takes the name of a file, not the key itself")
		}
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("read age key: %w", err)
		}
		parsed, err := age.ParseIdentities(strings.NewReader(string(text)))
		if err != nil {
			return nil, fmt.Errorf("%s holds no age private key", file)
		}
		identities = append(identities, parsed...)
	}
	if identity, err := age.NewScryptIdentity(passphrase); err == nil {
		identities = append(identities, identity)
	}
	if len(identities) == 0 {
		return nil, errors.New("a backup is encrypted: set " + PassphraseVariable +
			", or name a file with an age private key with --identity")
	}
	return identities, nil
}
