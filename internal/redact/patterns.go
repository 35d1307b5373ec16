package redact

import "regexp"

var (
	secretName = regexp.MustCompile(`(?i)^vault_|passw(or)?d|passphrase|(^|[-_./])` +
		`(pass|pwd?|secret|token|(api|access|private|secret|certificate|activation)[-_]?key|credentials?|creds)$`)
	secretText = regexp.MustCompile(`://\S*@|[^\s:]:\S+@|\$ANSIBLE_VAULT;|PRIVATE KEY-----|` +
		`(?i:passw(or)?d|[?&](token|secret|key))=`)
	userInURL = regexp.MustCompile(`://[^/\s]+@`)
)

// IsSecretName reports whether a variable or a key of that name probably contains a secret.
func IsSecretName(name string) bool { return secretName.MatchString(name) }

// LooksSecret recognises a secret by its form, such as a URL with a login or a private key.
func LooksSecret(text string) bool { return secretText.MatchString(text) }

// URLCredentials returns text without the user and the password of any URL in it.
func URLCredentials(text string) string { return userInURL.ReplaceAllString(text, "://") }
