package ansible

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestInstallRepairsAndRemovesOnlyItsOwn(t *testing.T) {
	opts := InstallOptions{Dir: t.TempDir(), Version: "v1.2.3", Executable: "/bin/pando"}
	folder := filepath.Join(opts.Dir, "ansible_collections", "pando", "k8s")
	install := func(wantChanged bool) {
		t.Helper()
		if got, changed, err := Install(opts); err != nil || got != folder || changed != wantChanged {
			t.Fatalf("got %s, changed=%t, %v", got, changed, err)
		}
	}
	install(true)
	install(false)

	for name, content := range map[string]string{
		"README.md": "edited", "obsolete.py": "", "mine.py": "", "../outside": "",
		indexFile: `{"files": [{"name": "obsolete.py", "ftype": "file"}, {"name": "../outside", "ftype": "file"}]}`,
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	install(true)
	for name, stays := range map[string]bool{"obsolete.py": false, "mine.py": true, "../outside": true} {
		if _, err := os.Stat(filepath.Join(folder, name)); (err == nil) != stays {
			t.Errorf("%s: want it to stay=%t, got %v", name, stays, err)
		}
	}
	if readme, _ := os.ReadFile(filepath.Join(folder, "README.md")); !strings.HasPrefix(string(readme), "# pando.k8s") {
		t.Errorf("README.md is %q", readme)
	}
}

func TestTheDefaultFolderIsWhereAnsibleLooksFirst(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	t.Setenv("ANSIBLE_HOME", "")
	t.Setenv("ANSIBLE_COLLECTIONS_PATHS", "")
	for paths, want := range map[string]string{
		"": "/home/me/.ansible/collections", "~/a:/b": "/home/me/a", "/c/ansible_collections/": "/c",
	} {
		t.Setenv("ANSIBLE_COLLECTIONS_PATH", paths)
		if got, err := collectionFolder(""); err != nil || got != want+"/ansible_collections/pando/k8s" {
			t.Errorf("%q: got %s, %v", paths, got, err)
		}
	}
}

func TestEveryBuildHasASemanticVersion(t *testing.T) {
	for version, want := range map[string]string{
		"v1.2.3": "1.2.3", "v1.2.3-4-g32e20d3-dirty": "1.2.3-4-g32e20d3-dirty", "32e20d3": "0.0.0", "(devel)": "0.0.0",
	} {
		if got := galaxyVersion(version); got != want {
			t.Errorf("%s: got %s, want %s", version, got, want)
		}
	}
}
