package ansible

import "regexp"

var (
	secretName = regexp.MustCompile(`(?i)^vault_|passw(or)?d|passphrase|(^|[-_./])(pass|pwd?|secret|token|(api|access|private|secret|certificate|activation)[-_]?key|credentials?|creds)$`)
	secretText = regexp.MustCompile(`://\S*@|[^\s:]:\S+@|\$ANSIBLE_VAULT;|PRIVATE KEY-----|(?i:passw(or)?d|[?&](token|secret|key))=`)
)

// IsSecretName reports whether a variable or a key of that name is taken to hold a secret.
func IsSecretName(name string) bool { return secretName.MatchString(name) }

// holdsSecret recognises a secret by its form, such as a URL with a login.
func holdsSecret(text string) bool { return secretText.MatchString(text) }
