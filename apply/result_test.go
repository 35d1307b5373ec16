package apply_test

import (
	"testing"

	"github.com/pando-k8s/pando/apply"
)

func TestObjectIDKeepsToOneLine(t *testing.T) {
	for want, id := range map[string]apply.ObjectID{
		"Role":                          {Kind: "Role", Namespace: "shop"},
		"ClusterRole system:café":       {Kind: "ClusterRole", Name: "system:café"},
		"Role shop/web":                 {Kind: "Role", Namespace: "shop", Name: "web"},
		`Role "shop/web\n+ created  a"`: {Kind: "Role", Namespace: "shop", Name: "web\n+ created  a"},
	} {
		if got := id.String(); got != want {
			t.Errorf("%#v reads %s, want %s", id, got, want)
		}
	}
}
