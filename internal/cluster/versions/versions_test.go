package versions

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// A cluster that keeps the defaults must be able to go through every release without a pin or a warning.
func TestDefaultsLeadThroughEveryRelease(t *testing.T) {
	all := Releases()
	for i, r := range all {
		etcd := r.Components.Etcd
		if _, err := time.Parse(time.DateOnly, r.EndOfLife); err != nil {
			t.Errorf("%s: %v", r, err)
		}
		if Minor(r.Latest) != Minor(r.String()) || Minor(r.LowestSafe) != Minor(r.String()) ||
			Older(r.Latest, r.LowestSafe) {
			t.Errorf("%s has the patches %s and %s", r, r.LowestSafe, r.Latest)
		}
		if Older(Minor(etcd), r.OldestEtcd) || Older(r.NewestEtcd, Minor(etcd)) {
			t.Errorf("the kubeadm of %s cannot run its etcd %s", r, etcd)
		}
		if i == 0 {
			continue
		}
		before := all[i-1]
		if r.Minor != before.Minor+1 {
			t.Errorf("%s follows %s", r, before)
		}
		if err := CheckEtcdPath(before.Components.Etcd, etcd); err != nil {
			t.Errorf("%s to %s: %v", before, r, err)
		}
		target, upgrade := EtcdUpgrade(before.Components.Etcd, etcd)
		if upgrade != (Minor(before.Components.Etcd) != Minor(etcd)) || Older(before.Components.Etcd, target.Advised) {
			t.Errorf("%s to %s: etcd goes from %s to %s by the row %+v",
				before, r, before.Components.Etcd, etcd, target)
		}
	}
}

func TestEtcdPaths(t *testing.T) {
	for _, test := range []struct{ from, to, want string }{
		{"3.5.21-0", "3.6.5-0", "<nil>"},
		{"3.6.11-0", "v3.7.0", "<nil>"},
		{"3.6.8-0", "3.6.5-0", "<nil>"},
		{"", "3.7.0-0", "<nil>"},
		{"3.5.16-0", "3.6.5-0", "too old to go to 3.6.5-0, which takes 3.5.20"},
		{"3.6.8-0", "3.7.0-0", "which takes 3.6.11 or later; first apply spec.etcd.version " + ShippedEtcd("3.6")},
		{"3.5.34-0", "3.7.0-0", "cannot skip"},
		{"3.6.5-0", "3.5.34-0", "cannot go back"},
	} {
		if got := fmt.Sprint(CheckEtcdPath(test.from, test.to)); !strings.Contains(got, test.want) {
			t.Errorf("%s to %s: got %s, want %s", test.from, test.to, got, test.want)
		}
	}
}

func TestRejections(t *testing.T) {
	v134, _ := Lookup("v1.34.3")
	v137, _ := Lookup("v1.37.0-rc.1")
	for i, test := range []struct{ got, want string }{
		{v134.RejectsGate("APIServerTracing", true), ""},
		{v134.RejectsGate("APIServerTracing", false),
			"the feature gate APIServerTracing is locked to true since v1.34"},
		{v137.RejectsGate("APIServerTracing", false), "the feature gate APIServerTracing was removed in v1.37"},
		{v137.RejectsGate("GitRepoVolumeDriver", true),
			"the feature gate GitRepoVolumeDriver is locked to false since v1.36"},
		{v137.RejectsGate("PublicKeysECDSA", true), ""},
		{v137.RejectsKubeadmGate("PublicKeysECDSA"), "the feature gate PublicKeysECDSA was removed in v1.37"},
		{v134.RejectsFlag("kubelet", "storage-driver-db"), ""},
		{v137.RejectsFlag("kubelet", "storage-driver-db"), "kubelet lost the flag --storage-driver-db in v1.37"},
		{v137.RejectsFlag("kube-controller-manager", "cloud-config"), ""},
		{EtcdRemoved("3.6.5-0", "experimental-memory-mlock"), ""},
		{EtcdRemoved("3.7.0-0", "enable-v2"), "3.6"},
	} {
		if test.got != test.want {
			t.Errorf("case %d: got %q, want %q", i, test.got, test.want)
		}
	}
}

func TestEndOfLifeStartsTheDayAfter(t *testing.T) {
	r := Release{EndOfLife: "2026-10-27"}
	last := time.Date(2026, 10, 27, 23, 59, 0, 0, time.UTC)
	if r.Ended(last) || !r.Ended(last.Add(time.Minute)) {
		t.Error("the end of life is off by a day")
	}
}
