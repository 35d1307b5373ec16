package tenancy_test

import (
	"testing"

	"github.com/pando-k8s/pando/internal/operator/configfile"
	"github.com/pando-k8s/pando/internal/tenancy"
)

func parse(t *testing.T, config string) *tenancy.Rules {
	t.Helper()
	parsed, err := configfile.Parse("config.yaml", []byte(config), nil)
	if err != nil {
		t.Fatal(err)
	}
	return parsed.Rules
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

func TestEveryNamingPolicyOfARootApplies(t *testing.T) {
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
		{"red-x", "app-red-child", true}, {"red-y", "app-red-child", false}, {"blue-x", "app-red", false}, {"anything",
			"other-child", true},
	} {
		if err := rules.CheckSubNamespace(&namespaces, tt.name, tt.parent); (err == nil) != tt.ok {
			t.Errorf("%s below %s: %v", tt.name, tt.parent, err)
		}
	}
}
