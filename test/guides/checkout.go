package guides

import (
	"os/exec"
	"testing"
)

// CopyCheckout copies the files that git does not ignore to a new folder, and returns it.
func CopyCheckout(t *testing.T, top string) string {
	t.Helper()
	dir := t.TempDir()
	copying := exec.CommandContext(t.Context(), "bash", "-o", "pipefail",
		"-c", `git ls-files -z -co --exclude-standard | tar --null -T - -c | tar -C "$0" -x`, dir)
	copying.Dir = top
	if output, err := copying.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return dir
}
