package configfile

import (
	"strings"
	"testing"
)

func TestErrorsNameTheirLine(t *testing.T) {
	for config, want := range map[string]string{
		"labelKeys: [a]\nlabelkeys: [b]": "config.yaml:2: labelkeys is an unknown field",
		"labelKeys:\n- a\n- '[b'": "config.yaml:3: " +
			"labelKeys.1 is not a valid pattern",
		"lockedLabelKeys: ['a/*[']": "config.yaml:1: " +
			"lockedLabelKeys.0 is not a valid pattern",
		"\ndownloadHosts: ['[b']": "config.yaml:2: " +
			"downloadHosts.0 is not a valid pattern",
		"labelKeys: team": "config.yaml:1: labelKeys must be a list",
		"\nmaxDepth: -1":  "config.yaml:2: maxDepth must not be negative",
		"watches:\n- {version: v1, kind: Secret.}": "config.yaml:2: " +
			"watches.0 cannot be a kind of any cluster",
		"watches:\n- kind: Secret": "config.yaml:2: " +
			"watches.0 needs a version and a kind",
		"watches:\n- {version: apps/v1, kind: Deployment}": "watches.0 needs the group " +
			"and the version apart",
		"watches:\n- {version: v1, kind: A}\n- {version: v2, kind: A}": "config.yaml:3: " +
			"watches.1 names A a second time",
		"watches: [{group: accurate.cybozu.com, version: v2, kind: SubNamespace}]": "cannot be SubNamespace",
		"namingPolicies:\n- root: a\n  match: '(${x}'": "config.yaml:3: " +
			"namingPolicies.0.match is not valid",
	} {
		if _, err := Parse("config.yaml", []byte(config), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", config, err, want)
		}
	}
}
