package store

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestThin(t *testing.T) {
	const ca = "sha256:0123456789abcdef"
	day := func(n int) string { return Name(time.Date(2030, 1, n, 0, 0, 0, 0, time.UTC), ca) }
	earlier := Name(time.Unix(0, 0), "sha256:ffff")
	for name, tt := range map[string]struct {
		latest string
		keep   int
		want   []string
	}{
		"the oldest go":          {day(10), 2, []string{earlier, day(9), day(10), "notes"}},
		"too few":                {day(10), 7, []string{earlier, day(1), day(9), day(10), "notes"}},
		"a clock that went back": {day(1), 1, []string{earlier, day(1), "notes"}},
	} {
		t.Run(name, func(t *testing.T) {
			folder := Folder{Root: t.TempDir(), Path: "a/b"}
			for _, name := range []string{day(9), day(10), day(1), earlier, "notes"} {
				if err := folder.Put(t.Context(), name, func(io.Writer) error { return nil }); err != nil {
					t.Fatal(err)
				}
			}
			err := Prune(t.Context(), folder, tt.latest, tt.keep)
			if got, _ := folder.List(t.Context()); err != nil || !slices.Equal(got, tt.want) {
				t.Errorf("%q are left, want %q: %v", got, tt.want, err)
			}
		})
	}
}

func TestFolderTakesNoPart(t *testing.T) {
	folder, full := Folder{Root: t.TempDir(), Path: "a"}, errors.New("full")
	err := folder.Put(t.Context(), "x", func(w io.Writer) error { _, _ = io.WriteString(w, "half"); return full })
	if got, _ := folder.List(t.Context()); !errors.Is(err, full) || len(got) > 0 {
		t.Errorf("%v, and %q is left", err, got)
	}
	folder.Root = filepath.Join(folder.Root, "not-mounted")
	if err := folder.Put(t.Context(), "x", func(io.Writer) error { return nil }); err == nil {
		t.Error("a missing root was made")
	}
}
