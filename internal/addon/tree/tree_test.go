package tree

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"strings"
	"testing"
)

func FuzzFromArchive(f *testing.F) {
	for _, link := range []string{"a", "..", "../..", "/a", "link"} {
		var seed bytes.Buffer
		w := tar.NewWriter(&seed)
		for _, header := range []tar.Header{{Name: "dir/a"},
			{Name: "dir/link", Typeflag: tar.TypeSymlink, Linkname: link}} {
			if err := w.WriteHeader(&header); err != nil {
				f.Fatal(err)
			}
		}
		f.Add(seed.Bytes())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		files, err := FromArchive(data)
		if err != nil {
			return
		}
		for name := range files.Files {
			if !fs.ValidPath(strings.ToValidUTF8(name, "?")) {
				t.Errorf("%q is outside the tree", name)
			}
		}
	})
}
