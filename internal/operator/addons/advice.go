package addons

import "regexp"

// flagAdvice matches a clause in which the apply engine or the downloader advises a flag. It names the flags, since
// a message may also quote a container that speaks of its own.
var flagAdvice = regexp.MustCompile(`(?m); (?:[^;\n]* )?--(recreate|prune-data|prune|force-conflicts|take-over|` +
	`applyset|allow-empty|max-prune|server-side|wait-for-jobs|subresource|mirror|from)\b[^;\n]*`)

// adviseForAddon replaces the advice in such a message by what an Addon's author can do.
func adviseForAddon(message string) string {
	return flagAdvice.ReplaceAllStringFunc(message, func(clause string) string {
		switch flagAdvice.FindStringSubmatch(clause)[1] {
		case "recreate":
			return "; set spec.recreate: true to delete it and create it anew"
		case "prune-data":
			return "; an Addon never prunes data, so delete it on the cluster if it is no longer needed"
		default:
			return ""
		}
	})
}
