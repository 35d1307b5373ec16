//go:build bench && linux

package bench

import (
	"archive/tar"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/test/lab/parts"
)

const bundleMemoryMiB = 300

// TestBundle builds and verifies the lab's bundle, and then the same with one very large layer added.
func TestBundle(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the lab's parts need root")
	}
	original, err := parts.Folder(t.Context(), parts.V134)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	folder, output := filepath.Join(dir, "folder"), filepath.Join(dir, "bundle.tar")
	measure(t, exec.Command("cp", "-rs", original, folder), 0)

	r := newReport(t, "Bundles", "tar and sync; sha256sum")
	for _, extra := range []int64{0, 3 << 30} {
		if extra > 0 {
			if err := writeLargeImage(filepath.Join(folder, "large.tar"), extra); err != nil {
				t.Fatal(err)
			}
		}
		packed := measure(t, exec.Command("sh", "-c", `tar -chf "$1" -C "$2" . && sync "$1"`, "sh", output, folder), 0)
		if err := os.Remove(output); err != nil {
			t.Fatal(err)
		}
		built := measure(t,
			command(t, "", pandoPath(t), "bundle", "build", "--version", parts.V134, "--from", folder, "-o", output), 0)
		verified := measure(t, command(t, "", pandoPath(t), "bundle", "inspect", output), 0)
		summed := measure(t, exec.Command("sha256sum", output), 0)
		info, err := os.Stat(output)
		if err := errors.Join(err, os.Remove(output)); err != nil {
			t.Fatal(err)
		}
		size := fmt.Sprintf("%d MiB", info.Size()>>20)
		r.add("Build "+size, seconds(built.time), seconds(packed.time),
			atMost("%.0f MiB", built.peakMiB, bundleMemoryMiB))
		r.add("Verify "+size, seconds(verified.time), seconds(summed.time),
			atMost("%.0f MiB", verified.peakMiB, bundleMemoryMiB))
	}
}

// writeLargeImage writes what `docker save` would for an image with one layer of noise.
func writeLargeImage(path string, size int64) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	archive, layerSum := tar.NewWriter(file), sha256.New()
	add := func(name string, size int64, content io.Reader) error {
		if err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o644}); err != nil {
			return err
		}
		_, err := io.CopyN(archive, content, size)
		return err
	}
	text := func(name, content string) error { return add(name, int64(len(content)), strings.NewReader(content)) }
	return errors.Join(
		add("layer.tar", size, io.TeeReader(rand.NewChaCha8([32]byte{}), layerSum)),
		text("config.json",
			fmt.Sprintf(`{"os":"linux","architecture":"amd64","rootfs":{"type":"layers","diff_ids":["sha256:%x"]}}`,
				layerSum.Sum(nil))),
		text("manifest.json", `[{"Config":"config.json","RepoTags":["example.com/large:1"],"Layers":["layer.tar"]}]`),
		archive.Close(), file.Sync(), file.Close())
}
