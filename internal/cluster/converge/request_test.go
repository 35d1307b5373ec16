package converge

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
)

func TestBetterBundle(t *testing.T) {
	with := func(runc string, platforms int) *bundle.Bundle {
		b := &bundle.Bundle{Index: bundle.Index{Platforms: make([]bundle.Platform, platforms)}}
		b.Platforms[0].Versions.Runc = runc
		return b
	}
	for _, tt := range []struct {
		pin           string
		better, worse *bundle.Bundle
	}{
		{"", with("1.5.4", 1), with("1.5.3", 1)},
		{"", with("1.5.3", 2), with("1.5.4", 1)},
		{"1.5.3", with("1.5.3", 1), with("1.5.4", 2)},
	} {
		spec := cluster.Spec{Pins: cluster.Versions{cluster.Runc: tt.pin}}
		if !BetterBundle(spec, tt.better, tt.worse) || BetterBundle(spec, tt.worse, tt.better) {
			t.Errorf("with the pin %q, %+v is not preferred to %+v", tt.pin, tt.better.Platforms, tt.worse.Platforms)
		}
	}
}

func TestRemovedAPIsAreReadFromMetrics(t *testing.T) {
	found, err := parseRemovedAPIs(strings.NewReader(`# TYPE apiserver_requested_deprecated_apis gauge
apiserver_requested_deprecated_apis{group="",removed_release="",resource="endpoints",subresource="",version="v1"} 1
apiserver_requested_deprecated_apis{group="networking.k8s.io",removed_release="1.37",resource="servicecidrs",subresource="",version="v1beta1"} 1
`))
	if got := fmt.Sprint(found); err != nil || got != "[{servicecidrs.v1beta1.networking.k8s.io 1.37}]" {
		t.Errorf("got %s, %v", got, err)
	}
}
