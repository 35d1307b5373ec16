package bundle

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// programName returns the name in a bundle of the file at a slash-separated path,
// or "" for one that has no place there.
func programName(file string) string {
	base := path.Base(file)
	for _, suffix := range []string{".amd64", ".arm64"} {
		base = strings.TrimSuffix(base, suffix)
	}
	inPluginFolder := slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(folder string) bool {
		return folder == "cni" || strings.HasPrefix(folder, "cni-plugins")
	})
	switch {
	case base == "kubectl" || base == "crictl" || slices.Contains(requiredFiles(), "bin/"+base):
		return "bin/" + base
	case (inPluginFolder || slices.Contains(requiredFiles(), "cni/"+base)) && validFileName.MatchString("cni/"+base):
		return "cni/" + base
	default:
		return ""
	}
}

// isProgramArchive recognises the official release archives by name.
func isProgramArchive(name string) bool {
	return programArchiveName.MatchString(name)
}

var programArchiveName = regexp.MustCompile(`^(containerd|cni-plugins|crictl)-.*\.(tar\.gz|tgz)$`)

// addProgram adds a file under the architecture that it was built for. Its own version may be unknown.
func (b *builder) addProgram(name, version string, p blobSource, kubernetes string) error {
	var arch string
	if err := p.read(func(r io.Reader) error {
		arch = programArch(r)
		return nil
	}); err != nil {
		return err
	}
	switch {
	case arch == "" && strings.HasPrefix(name, "cni/"):
		return nil // a licence or a read-me
	case arch == "":
		return errors.New("it is not a Linux program for amd64 or arm64")
	case name == "bin/kubeadm" || name == "bin/kubelet":
		// Programs for another architecture cannot be run to ask them.
		if err := p.read(func(r io.Reader) error { return checkVersionString(r, kubernetes) }); err != nil {
			return err
		}
	}
	return b.addFile(arch, name, version, p)
}

func programArch(r io.Reader) string {
	var header elf.Header64
	if binary.Read(r, binary.LittleEndian, &header) != nil || !bytes.HasPrefix(header.Ident[:], []byte(elf.ELFMAG)) {
		return ""
	}
	return map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}[elf.Machine(header.Machine)]
}

// checkVersionString fails for a program in which the version appears nowhere, or only as the start of a longer one.
func checkVersionString(r io.Reader, version string) error {
	pattern := regexp.MustCompile(regexp.QuoteMeta(version) + `[^0-9]`)
	window := bufio.NewReaderSize(io.MultiReader(r, strings.NewReader("\x00")), 1<<20)
	for {
		chunk, err := window.Peek(window.Size())
		if pattern.Match(chunk) {
			return nil
		}
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("it is not of Kubernetes %s", version)
		}
		if err != nil {
			return err
		}
		_, _ = window.Discard(len(chunk) - len(version))
	}
}

// addProgramArchive adds the programs in a release archive of that name.
func (b *builder) addProgramArchive(ctx context.Context, name string, p blobSource, kubernetes string) error {
	return p.read(func(r io.Reader) error {
		plain, err := gzip.NewReader(r)
		if err != nil {
			return err
		}
		archive := tar.NewReader(plain)
		for {
			header, err := archive.Next()
			if errors.Is(err, io.EOF) {
				// gzip checks its own checksum only at its very end.
				_, err = io.Copy(io.Discard, &cancellable{ctx, plain})
				return err
			}
			if err != nil {
				return err
			}
			program := programName(name + "/" + header.Name)
			if header.Typeflag != tar.TypeReg || program == "" {
				continue
			}
			member, err := b.unpack(ctx, archive)
			if err == nil {
				err = b.addProgram(program, versions.Number(name), member, kubernetes)
			}
			if err != nil {
				return fmt.Errorf("%q: %w", header.Name, err)
			}
		}
	})
}

// unpack stores r under a name of our own, so that no name in an archive decides where anything is written.
func (b *builder) unpack(ctx context.Context, r io.Reader) (blobSource, error) {
	file, err := os.CreateTemp(b.work, "unpacked-")
	if err != nil {
		return blobSource{}, err
	}
	blob, err := copyBlob(ctx, file, r)
	return blobSource{Blob: blob, path: file.Name()}, errors.Join(err, file.Close())
}
