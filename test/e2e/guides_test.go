//go:build e2e

package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/test/guides"
	"github.com/pando-k8s/pando/test/lab"
	"github.com/pando-k8s/pando/test/lab/parts"
)

func TestGuides(t *testing.T) {
	s := newClusterAt(t, parts.Newest, 1, 1)
	s.Cluster.Name, s.Spec.Hosts[0].Name, s.Spec.Hosts[1].Name = "edge", "cp1", "w1"
	s.followGuides("clusters", "certificates", "backups", "offline", "rotation")
	s.login()
	s.checkNodes("cp1", "w1")
}

func TestGuideToMirrors(t *testing.T) {
	l, home := lab.Start(t, 1), t.TempDir()
	mirror := l.StartMirror(t, parts.Newest).URL
	shell := l.Command(t.Context(), "bash")
	shell.Dir, shell.Env = home, []string{"HOME=" + home}
	guides.Run(t, shell, "../../docs/offline.md", guides.WithMirror, "pando ", lab.Pando(t)+" ",
		"https://files.example", mirror, "https://harbor.example/k8s", mirror, "https://harbor.example/hub", mirror)
	if err := parts.Run(t.Context(), lab.Pando(t), "bundle", "inspect",
		filepath.Join(home, parts.Newest+".tar")); err != nil {
		t.Error(err)
	}
}

// TestGuideToTheLab works in a copy of the checkout, since the checkout's own lab may be in use.
func TestGuideToTheLab(t *testing.T) {
	checkout := guides.CopyCheckout(t, "../..")
	t.Cleanup(func() {
		if output, err := exec.Command("make", "-C", checkout, "lab-down").CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, output)
		}
	})
	shell := exec.Command("bash")
	shell.Dir, shell.Env = checkout, append(os.Environ(), "MAKEFLAGS=", "HOSTS=2")
	guides.Run(t, shell, "../../docs/lab.md", guides.InCheckout)
}

// offlinePando stands in for the internet, which the lab lacks, and answers yes.
const offlinePando = `#!/bin/sh
case "$*" in
"bundle build "*) set -- "$@" --from "$PARTS" ;;
"bundle "* | "cluster export "* | "cluster validate "* | *--bundle*) ;;
*) set -- "$@" --bundle "$BUNDLE" ;;
esac
echo yes | "$PANDO" "$@"
`

// followGuides runs the pages' lab commands as a user whose key is in ~/.ssh.
func (s *testCluster) followGuides(pages ...string) {
	home := s.TempDir()
	folder, err := parts.Folder(s.Context(), s.Spec.Version)
	s.must(err)
	spec, err := yaml.Marshal(s.Cluster)
	s.must(errors.Join(err,
		os.WriteFile(filepath.Join(home, "cluster.yaml"), spec, 0o600), os.Mkdir(filepath.Join(home, ".ssh"), 0o700),
		os.Symlink(s.lab.KeyFile, filepath.Join(home, ".ssh", "id_ed25519")), os.Symlink(s.lab.KnownHostsFile,
			filepath.Join(home, ".ssh", "known_hosts")),
		os.WriteFile(filepath.Join(home, "pando"), []byte(offlinePando), 0o700)))
	for _, page := range pages {
		shell := s.lab.Command(s.Context(), "bash")
		shell.Dir, shell.Env = home, []string{
			"HOME=" + home, "PANDO=" + s.pando, "BUNDLE=" + s.bundle, "PARTS=" + folder,
			"PATH=" + home + ":" + filepath.Dir(s.kubectlPath) + ":" + os.Getenv("PATH"),
		}
		guides.Run(s.T, shell, "../../docs/"+page+".md", guides.InLab)
	}
}
