package tenancy_test

import (
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/tenancy"
)

func parse(t *testing.T, config string) *tenancy.Rules {
	t.Helper()
	rules, err := tenancy.ParseRules("config.yaml", []byte(config), nil)
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

func TestFaultsNameTheirLine(t *testing.T) {
	for config, want := range map[string]string{
		"labelKeys: [a]\nlabelkeys: [b]":                                           "config.yaml:2: labelkeys is an unknown field",
		"labelKeys:\n- a\n- '[b'":                                                  "config.yaml:3: labelKeys.1 is not a valid pattern",
		"lockedLabelKeys: ['a/*[']":                                                "config.yaml:1: lockedLabelKeys.0 is not a valid pattern",
		"labelKeys: team":                                                          "config.yaml:1: labelKeys must be a list",
		"\nmaxDepth: -1":                                                           "config.yaml:2: maxDepth must not be negative",
		"watches:\n- {version: v1, kind: Secret.}":                                 "config.yaml:2: watches.0 cannot be a kind of any cluster",
		"watches:\n- kind: Secret":                                                 "config.yaml:2: watches.0 needs a version and a kind",
		"watches:\n- {version: apps/v1, kind: Deployment}":                         "watches.0 needs the group and the version apart",
		"watches:\n- {version: v1, kind: A}\n- {version: v2, kind: A}":             "config.yaml:3: watches.1 names A a second time",
		"watches: [{group: accurate.cybozu.com, version: v2, kind: SubNamespace}]": "cannot be SubNamespace",
		"namingPolicies:\n- root: a\n  match: '(${x}'":                             "config.yaml:3: namingPolicies.0.match is not valid",
	} {
		if _, err := tenancy.ParseRules("config.yaml", []byte(config), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", config, err, want)
		}
	}
}

func TestDefaultsFillOnlyAConfigWithoutWatches(t *testing.T) {
	for config, want := range map[string][2]int{
		"":                                       {8, 1},
		"maxDepth: 2":                            {8, 1},
		"labelKeys: []":                          {8, 0},
		"watches: []":                            {0, 0},
		"watches: [{version: v1, kind: Secret}]": {1, 0},
	} {
		if rules := parse(t, config); [2]int{len(rules.Watches), len(rules.LabelKeys)} != want {
			t.Errorf("%q: watches %v and inherits %v", config, rules.Watches, rules.LabelKeys)
		}
	}
}

func TestEveryNamingPolicyOfARootHolds(t *testing.T) {
	rules := parse(t, `namingPolicies: [{root: "^app-(.*)$", match: "^${1}-"}, {root: red, match: "-x$"}]`)
	var namespaces tenancy.Snapshot
	for _, root := range []string{"app-red", "other"} {
		namespaces.Add(rootNamespace(root))
		namespaces.Add(tenancy.SubNamespaceOf(root+"-child", root))
	}
	for _, tt := range []struct {
		name, parent string
		ok           bool
	}{
		{"red-x", "app-red-child", true}, {"red-y", "app-red-child", false}, {"blue-x", "app-red", false}, {"anything", "other-child", true},
	} {
		if err := rules.CheckSubNamespace(&namespaces, tt.name, tt.parent); (err == nil) != tt.ok {
			t.Errorf("%s below %s: %v", tt.name, tt.parent, err)
		}
	}
}
