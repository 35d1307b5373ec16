//go:build e2e

package e2e

import (
	"testing"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/test/lab/parts"
)

// TestBadDropIn gives containerd a setting that it starts without CRI for, and a file that it cannot read.
func TestBadDropIn(t *testing.T) {
	s := newReadyClusterAt(t, parts.Newest, 1, 0)
	const (
		path    = "/etc/containerd/conf.d/50-test.toml"
		good    = "version = 3\n"
		typo    = good + "[plugins.'io.containerd.cri.v1.runtime'.containerd]\ndefault_runtime_name = 'nvida'\n"
		crashes = good + "oom_score = 'high'\n"
	)
	files := func() string { return s.on(1, "find /etc/containerd -type f -exec sha256sum {} + | sort") }
	refuse := func(content string, texts ...string) {
		t.Helper()
		before := files()
		s.Spec.Files = []v1alpha1.File{{Path: path, Content: content}}
		s.refused("apply", append(texts, "configure h1: containerd", "it works again", path)...)
		if after := files(); after != before {
			t.Errorf("the files changed from\n%s\nto\n%s", before, after)
		}
		s.on(1, "ctr plugins ls | grep -E 'grpc.v1 +cri .* ok'")
	}
	refuse(typo, "CRI plugin does not start", "nvida")
	refuse(typo, "CRI plugin does not start", "nvida")
	s.Spec.Files = nil
	s.run(0, "plan")

	t.Log("a drop-in that worked comes back")
	s.Spec.Files = []v1alpha1.File{{Path: path, Content: good}}
	s.apply()
	refuse(crashes, "containerd does not start", "TOML")
	s.Spec.Files[0].Content = good
	s.run(0, "plan")
	s.run(0, "apply")
	s.checkNodes("h1")
}
