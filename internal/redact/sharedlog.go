package redact

import "regexp"

var (
	// containerDump is how the kubelet prints a container that fails to start, with its arguments and variables.
	containerDump = regexp.MustCompile(`(&Container\{Name:[^,]*),.*?(\} start failed in pod |$|\n)`)
	// probeCommand is the command of a probe or a hook that has failed.
	probeCommand = regexp.MustCompile(`\b(cmd|execCommand)=\[.*\]`)
	privateKey   = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)`)
	webToken     = regexp.MustCompile(`\beyJ[\w-]+\.[\w-]+\.[\w-]+`)
	// secretValue follows a name or a scheme that says what it is, in a flag, a header, a URL or JSON.
	secretValue = regexp.MustCompile(`(?i)(\b(?:bearer|basic) |` +
		`(?:passw(?:or)?d|token|secret|signature|credential|[?&]sig|api[-_]?key)\\?"?(?:=|: ?\\?")\\?"?)[^\s"\\&,]{4,}`)
)

// SharedLog is Log for a whole log that may be given to others. It also hides private keys, tokens, values that are
// named as secrets, and the workloads' commands and variables that a kubelet quotes.
func SharedLog(text string) string {
	text = containerDump.ReplaceAllString(text, "$1,"+Placeholder+"$2")
	text = probeCommand.ReplaceAllString(text, "$1="+Placeholder)
	text = privateKey.ReplaceAllString(text, Placeholder)
	text = webToken.ReplaceAllString(text, Placeholder)
	return Log(secretValue.ReplaceAllString(text, "${1}"+Placeholder))
}
