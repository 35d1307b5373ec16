// Package inventorytest lays out inventories for tests.
package inventorytest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Enter writes files into a new folder named prod, and makes it the working directory.
// Each file starts with a line "-- NAME --". Text before the first is hosts.ini.
func Enter(t testing.TB, files string) {
	t.Helper()
	contents, name := map[string]string{}, "hosts.ini"
	for line := range strings.Lines(strings.TrimPrefix(files, "\n")) {
		if header, ok := strings.CutSuffix(line, " --\n"); ok && strings.HasPrefix(header, "-- ") {
			name, line = header[len("-- "):], ""
		}
		contents[name] += line
	}
	dir := filepath.Join(t.TempDir(), "prod")
	for name, content := range contents {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(dir)
}

// Samples returns the folder of Kubespray's sample inventories, current and legacy, or skips the test.
func Samples(t testing.TB) string {
	t.Helper()
	if os.Getenv("PANDO_TESTDATA") == "" {
		t.Skip("PANDO_TESTDATA is not set")
	}
	return filepath.Join(os.Getenv("PANDO_TESTDATA"), "inventories")
}
