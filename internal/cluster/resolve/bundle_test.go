package resolve

import (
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
