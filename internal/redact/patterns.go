package redact

import (
	"regexp"
	"strings"
)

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

// Login hides all before the last @ of a single value such as user:password@host. The digest of an image stays.
func Login(value string) string {
	i := strings.LastIndex(value, "@")
	if i < 0 || !strings.Contains(value[:i], ":") || strings.HasPrefix(value[i:], "@sha256:") {
		return value
	}
	return Placeholder + value[i:]
}

var (
	bootstrapToken = regexp.MustCompile(`\b([a-z0-9]{6})\.[a-z0-9]{16}\b`)
	passwordInURL  = regexp.MustCompile(`(://[^/\s:@]*):[^/\s]*@`)
	secretSetting  = regexp.MustCompile(`(?i)(secret|password|token)$|header|://[^/]*@`)
)

// Log hides bootstrap tokens, and passwords in URLs, in the log of a host. Token IDs and user names stay.
func Log(text string) string {
	return passwordInURL.ReplaceAllString(bootstrapToken.ReplaceAllString(text, "$1.***"), "$1:***@")
}

// IsSecretSetting reports whether a flag or a field of a Kubernetes component may be a secret. Hosts store the
// digests of such values, so a different answer would make existing clusters restart the component.
func IsSecretSetting(key, value string) bool {
	return secretSetting.MatchString(key) || strings.Contains(value, "://") && secretSetting.MatchString(value)
}
