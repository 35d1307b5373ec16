package sandboxtest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"filippo.io/age"
)

var findSOPS = sync.OnceValues(func() (string, error) {
	if path, err := exec.LookPath("sops"); err == nil {
		return path, nil
	}
	return fromConda("go-sops=3", "sops", "sops-3")
})

// SOPS puts the real sops on PATH, with a new age key in SOPS_AGE_KEY. The function that it returns encrypts a
// file in place; args are further flags of sops.
func SOPS(t testing.TB) (encrypt func(path string, args ...string)) {
	t.Helper()
	program, err := findSOPS()
	if err != nil {
		t.Fatalf("get sops: %v; put it on PATH, or install micromamba", err)
	}
	key, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	bin := t.TempDir()
	if err := os.Symlink(program, filepath.Join(bin, "sops")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("SOPS_AGE_KEY", key.String())
	return func(path string, args ...string) {
		t.Helper()
		args = append(args, "--encrypt", "--in-place", "--age", key.Recipient().String(), path)
		if output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput(); err != nil {
			t.Fatalf("encrypt %s: %v: %s", path, err, bytes.TrimSpace(output))
		}
	}
}
