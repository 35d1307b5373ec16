package host

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
)

func TestAdoptionOfContainerd(t *testing.T) {
	const defaults = "root = \"/var/lib/containerd\"\n[plugins.cri]\n  sandbox_image = \"pause:3.6\"\n" +
		"  max_concurrent_downloads = 3\n  SystemdCgroup = false\n"
	tests := []struct{ name, old, new, losses, blockers string }{
		{name: "what Pando sets itself", old: "false", new: "true", losses: "[]", blockers: "[]"},
		{name: "another spelling of the default", old: `"/var/lib/containerd"`, new: "'/var/lib/containerd' # as ever",
			losses: "[]", blockers: "[]"},
		{name: "a list over several lines", old: "= 3", new: "= 3\n  bin_dirs = [\n    '/usr/lib/cni',\n  ]",
			losses:   "[containerd: bin_dirs goes back to its default]",
			blockers: "[its containerd has its own bin_dirs; Pando runs containerd with its default]"},
		{name: "a setting is lost", old: "= 3", new: "= 9\n  password = \"hush\"", blockers: "[]",
			losses: "[containerd: max_concurrent_downloads goes back to its default containerd: " +
				"password goes back to its default]"},
		{name: "its data is elsewhere", old: "/var/lib/containerd", new: "/data",
			losses:   "[containerd: root goes back to its default]",
			blockers: "[its containerd has its own root; Pando runs containerd with its default]"},
	}
	encode := func(text string) []string { return []string{base64.StdEncoding.EncodeToString([]byte(text))} }
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			l := &adoptionCheck{report: report{
				"containerd-version":  {"containerd github.com/containerd/containerd/v2 v2.1.4 abc"},
				"containerd-defaults": encode(defaults), "containerd-config": encode(strings.Replace(defaults,
					test.old, test.new, 1)),
			}}
			var r installRecord
			l.checkContainerd(&r)
			if losses, blockers := fmt.Sprint(l.LostSettings), fmt.Sprint(l.Blockers); losses != test.losses ||
				blockers != test.blockers {
				t.Errorf("losses %s, blockers %s", losses, blockers)
			}
			if r.ContainerdMajor != 2 || r.PauseImage != "pause:3.6" {
				t.Errorf("the install record is %+v", r)
			}
		})
	}
}

func TestAdoptionOfTheKubelet(t *testing.T) {
	for argument, refused := range map[string]bool{
		"--config=/var/lib/kubelet/config.yaml": false, "--node-ip=192.0.2.1": false,
		"--container-runtime-endpoint=unix:///var/run/containerd/containerd.sock": false,
		"--config=/etc/kubernetes/kubelet-config.yaml":                            true, "--root-dir=/data": true,
		"--container-runtime-endpoint=unix:///run/crio/crio.sock": true,
		`--node-labels=a="b"`: true,
	} {
		l := &adoptionCheck{report: report{"kubelet-argument": {argument}}}
		if l.checkKubelet(); refused != (len(l.Blockers) > 0) {
			t.Errorf("%s: the blockers are %v", argument, l.Blockers)
		}
	}
}
