package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func wantOnly(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	entries, _ := os.ReadDir(filepath.Dir(path))
	if err != nil || string(got) != want || len(entries) != 1 {
		t.Fatalf("got %q, %v, among %v; want only %q", got, err, entries, want)
	}
	if info, _ := entries[0].Info(); info.Mode().Perm() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestFailedWriteKeepsTheOldContent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if err := Write(path, Bytes([]byte("old"))); err != nil {
		t.Fatal(err)
	}
	err := Write(path, func(file *os.File) error { return errors.Join(Bytes([]byte("new"))(file), io.ErrShortWrite) })
	if !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("got %v", err)
	}
	wantOnly(t, path, "old")
}

func TestWriteViaReusesALeftoverFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	temp := path + ".tmp"
	err := errors.Join(os.WriteFile(temp, []byte("left over"), 0o600), WriteVia(temp, path, Bytes([]byte("new"))))
	if err != nil {
		t.Fatal(err)
	}
	wantOnly(t, path, "new")
}
