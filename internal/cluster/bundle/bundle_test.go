package bundle

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func sampleBundle(t testing.TB) (*Bundle, []byte) {
	t.Helper()
	b := must(build(t, Request{}, Source{Dir: testFolder(t, "amd64")}))
	return b, must(os.ReadFile(b.Path))
}

func TestContentsComeBackAsTheyWentIn(t *testing.T) {
	b := must(build(t, Request{Kubernetes: "1.34.3"}, Source{Dir: testFolder(t, "amd64", "arm64")}))
	for _, arch := range []string{"amd64", "arm64"} {
		p := must(b.Platform(arch))
		for _, name := range requiredFiles() {
			file, _ := p.File(name)
			if got := must(io.ReadAll(must(b.OpenFile(file)))); !bytes.Equal(got, program(arch, name)) {
				t.Errorf("%s for %s holds %q", name, arch, got)
			}
		}
		if etcd, _ := p.Image(Etcd); etcd.Tag() != "3.6.16-0" {
			t.Errorf("etcd is %+v", etcd)
		}
		checkImages(t, b, p)
	}
}

// checkImages has another implementation of OCI read what a host would import, and compares it with testImage.
func checkImages(t *testing.T, b *Bundle, p *Platform) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range untar(must(b.ImageArchive(p.Images...))) {
		write(t, filepath.Join(dir, name), content)
	}
	index := must(layout.ImageIndexFromPath(dir))
	manifests := must(index.IndexManifest()).Manifests
	if len(manifests) != len(p.Images) {
		t.Fatalf("%d images of %d", len(manifests), len(p.Images))
	}
	for i, manifest := range manifests {
		image, want := must(index.Image(manifest.Digest)), p.Images[i]
		check(t, validate.Image(image))
		if manifest.Annotations[containerdName] != want.Name || manifest.Digest.String() != want.Digest {
			t.Errorf("got %+v, want %+v", manifest, want)
		}
		if want.Role != Addon && must(image.ConfigName()) != must(testImage(t, p.Arch, want.Name).ConfigName()) {
			t.Errorf("%s for %s is another image", want.Name, p.Arch)
		}
	}
}

func TestEqualContentsGiveEqualFiles(t *testing.T) {
	_, first := sampleBundle(t)
	if _, second := sampleBundle(t); !bytes.Equal(first, second) {
		t.Error("two builds differ")
	}
}

func TestAMissingArchitectureNamesTheWayOut(t *testing.T) {
	b, _ := sampleBundle(t)
	_, err := b.Platform(Arch("aarch64\n"))
	wantError(t, err, "is for amd64, not arm64", "--version v1.34.3 --arch amd64,arm64")
	_, err = b.Platform(Arch("riscv64"))
	wantError(t, err, `"riscv64" is not supported`)
}

// The file is what the first release wrote. It must open for good: never rewrite it.
func TestFormat1StaysReadable(t *testing.T) {
	archive := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile("testdata/format1.tar.gz")))))))
	b := must(read(bytes.NewReader(archive), int64(len(archive))))
	check(t, b.Verify(t.Context()))
	images := must(b.Platform("amd64")).Images
	if len(images) != 8 || b.Kubernetes != "v1.34.3" {
		t.Errorf("got %+v", b.Index)
	}
}

func TestBadBundlesAreRefused(t *testing.T) {
	b, good := sampleBundle(t)
	kubelet, _ := b.Platforms[0].File("bin/kubelet")
	edited := func(edit func(files map[string][]byte)) []byte {
		files := untar(bytes.NewReader(good))
		edit(files)
		return tarOf(files)
	}
	reindexed := func(edit func(*Index, *Platform)) []byte {
		return edited(func(files map[string][]byte) {
			var index Index
			check(t, json.Unmarshal(files[indexName], &index))
			edit(&index, &index.Platforms[0])
			files[indexName] = must(json.Marshal(index))
			files[indexSumName] = []byte(blobOf(files[indexName]).SHA256)
		})
	}
	for _, c := range []struct {
		name    string
		content []byte
		want    string
	}{
		{"empty", nil, "not a bundle"},
		{"a web page", bytes.Repeat([]byte("<html>"), 200), "not a bundle"},
		{"compressed", gzipped(good), "gunzip"},
		{"cut short", good[:bytes.Index(good, []byte("bin/kubelet "+version))], "cut short"},
		{"a flipped bit", bytes.Replace(good, []byte("bin/kubelet v"), []byte("bin/kubelet w"), 1),
			"bin/kubelet for amd64 does not match its checksum"},
		{"a flipped bit in the index", bytes.Replace(good, []byte("3.6.16-0"), []byte("3.6.15-0"), 1),
			"bundle.json does not match"},
		{"a missing part", edited(func(f map[string][]byte) { delete(f, blobFolder+kubelet.SHA256) }),
			"bin/kubelet for amd64 is missing"},
		{"an entry that leads out", edited(func(f map[string][]byte) { f["x/../../x"] = nil }), "leads out"},
		{"an entry twice", slices.Concat(good[:len(good)-2*tarBlock], good), "twice"},
		{"a huge index",
			edited(func(f map[string][]byte) { f[indexName] = make([]byte, maxDocument+1) }), "larger than"},
		{"a name that leads out",
			reindexed(func(_ *Index, p *Platform) { p.Files[0].Name = "bin/../../etc/passwd" }), "file name"},
		{"an image name with a command",
			reindexed(func(_ *Index, p *Platform) { p.Images[0].Name = "x; reboot" }), "image name"},
		{"a size that lies", reindexed(func(_ *Index, p *Platform) { p.Files[0].Size = 1 << 60 }), "bytes, not"},
		{"a negative size", reindexed(func(_ *Index, p *Platform) { p.Images[0].Blobs[2].Size = -1 }), "bytes, not -1"},
		{"an image with no parts", reindexed(func(_ *Index, p *Platform) { p.Images[0].Blobs = nil }), "no manifest"},
		{"no runc",
			reindexed(func(_ *Index, p *Platform) { p.Files = slices.Delete(p.Files, 5, 6) }), "lacks bin/runc"},
		{"a later format", reindexed(func(x *Index, _ *Platform) { x.FormatVersion = 2 }), "use a newer Pando"},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := write(t, filepath.Join(t.TempDir(), "bad.tar"), c.content)
			b, err := Open(path)
			if err == nil {
				defer b.Close()
				_, err = b.OpenFile(kubelet)
				wantError(t, err, c.want)
				err = b.Verify(t.Context())
			}
			wantError(t, err, path, c.want)
		})
	}
}

// FuzzRead changes the index, with a checksum to match, and then the archive round it.
// Whatever is accepted must have safe names and hand out exactly what the index promises.
func FuzzRead(f *testing.F) {
	_, good := sampleBundle(f)
	files := untar(bytes.NewReader(good))
	f.Add(files[indexName], uint(0), []byte{})
	f.Add(files[indexName], uint(124), []byte("77777777777"))
	f.Add([]byte(`{"formatVersion":1,"kubernetes":"v1.2.3","platforms":[{"arch":"a","images":[{}]}]}`), uint(0),
		[]byte{})
	f.Fuzz(func(t *testing.T, index []byte, at uint, patch []byte) {
		files[indexName], files[indexSumName] = index, []byte(blobOf(index).SHA256)
		archive := tarOf(files)
		copy(archive[at%uint(len(archive)):], patch)
		b, err := read(bytes.NewReader(archive), int64(len(archive)))
		if err != nil || b.Verify(t.Context()) != nil {
			return
		}
		for _, p := range b.Platforms {
			for _, file := range p.Files {
				if got := blobOf(must(io.ReadAll(must(b.OpenFile(file))))); got != file.blob() ||
					!fs.ValidPath(file.Name) {
					t.Errorf("%+v is %+v", file, got)
				}
			}
			for name, content := range untar(must(b.ImageArchive(p.Images...))) {
				if name != "index.json" && name != "oci-layout" &&
					name != fmt.Sprint(blobFolder, blobOf(content).SHA256) {
					t.Errorf("the image archive holds %q", name)
				}
			}
		}
	})
}
