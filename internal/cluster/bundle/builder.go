package bundle

import (
	"archive/tar"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/pando-k8s/pando/internal/atomicfile"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// builder gathers what goes into a bundle.
type builder struct {
	work string // for unpacked files

	mu        sync.Mutex
	blobs     map[string]blobSource
	platforms map[string]*Platform
}

func (b *builder) platform(arch string) *Platform {
	if b.platforms[arch] == nil {
		b.platforms[arch] = &Platform{Arch: arch}
	}
	return b.platforms[arch]
}

func (b *builder) addFile(arch, name, version string, p blobSource) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	platform := b.platform(arch)
	platform.Versions.record(name, version)
	if other, ok := platform.File(name); !ok {
		platform.Files = append(platform.Files, File{name, p.SHA256, p.Size})
		b.blobs[p.SHA256] = p
	} else if other.blob() != p.Blob {
		return fmt.Errorf("there is already another %s for %s; keep one of them", name, arch)
	}
	return nil
}

func (b *builder) addImage(name string, found platformImage) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	image := Image{Name: name, Role: Addon, Digest: "sha256:" + found.blobs[0].SHA256,
		MediaType: string(found.mediaType)}
	for _, p := range found.blobs {
		image.Blobs = append(image.Blobs, p.Blob)
		b.blobs[p.SHA256] = p
	}
	return b.platform(found.arch).addImage(image)
}

func (p *Platform) addImage(image Image) error {
	if i := slices.IndexFunc(p.Images, func(i Image) bool { return i.Name == image.Name }); i < 0 {
		p.Images = append(p.Images, image)
	} else if p.Images[i].Blobs[1] != image.Blobs[1] {
		return fmt.Errorf("there is already another %s for %s; keep one of them", image.Name, p.Arch)
	}
	return nil
}

// index lists what was gathered for the request's architectures, and checks that it is all there.
func (b *builder) index(request Request, source Source) (Index, error) {
	index := Index{FormatVersion: FormatVersion, Kubernetes: request.Kubernetes}
	for _, document := range request.Documents {
		p := memoryBlob(document.Text)
		b.blobs[p.SHA256] = p
		index.Documents = append(index.Documents, File{"addons/" + document.Name, p.SHA256, p.Size})
	}
	// A folder may have a release that the downloads do not know.
	components, _ := componentsFor(request.Kubernetes, request.Components)
	var errs []error
	for _, arch := range request.Archs {
		p := b.platform(arch)
		slices.SortFunc(p.Files, func(a, b File) int { return cmp.Compare(a.Name, b.Name) })
		slices.SortFunc(p.Images, func(a, b Image) int { return cmp.Compare(a.Name, b.Name) })
		for _, role := range requiredRoles() {
			err := p.assignRole(role, components.image(role, request.Kubernetes))
			errs = append(errs, source.withRemedy(err), p.checkTag(role, request.Components))
		}
		if _, found := p.Image(HAProxy); !found && !request.WithoutHAProxy {
			errs = append(errs, fmt.Errorf("for %s it lacks an image of %s", arch, HAProxy.repository()))
		}
		if err := p.Versions.check(request.Components); err != nil {
			errs = append(errs, fmt.Errorf("for %s %w", arch, err))
		}
		for _, name := range request.Images {
			if !slices.ContainsFunc(p.Images, func(i Image) bool { return i.Name == name }) {
				errs = append(errs, fmt.Errorf("for %s it lacks the image %s", arch, name))
			}
		}
		index.Platforms = append(index.Platforms, *p)
	}
	return index, errors.Join(append(errs, index.validate())...)
}

// assignRole gives a role to the preferred image, or else to the only one from the role's repository.
func (p *Platform) assignRole(role Role, preferred string) error {
	var candidates []*Image
	for i, image := range p.Images {
		if image.Name == preferred {
			p.Images[i].Role = role
			return nil
		}
		if strings.HasPrefix(image.Name, role.repository()+":") && !role.versioned() {
			candidates = append(candidates, &p.Images[i])
		}
	}
	if len(candidates) > 1 {
		return &AmbiguousImageError{Arch: p.Arch, Role: role, First: candidates[0].Name, Second: candidates[1].Name}
	}
	if len(candidates) == 1 {
		candidates[0].Role = role
	}
	return nil
}

// checkTag fails if the image in a role is not of the version that was asked for.
func (p *Platform) checkTag(role Role, asked Components) error {
	image, found := p.Image(role)
	tag := asked.fields()[string(role)]
	if found && tag != nil && *tag != "" && versions.Number(*tag) != versions.Number(image.Tag()) {
		return fmt.Errorf("for %s it has %s, and the tag %s is asked for", p.Arch, image.Name, *tag)
	}
	return nil
}

func (b *builder) write(ctx context.Context, index Index, path string, source Source) error {
	report := func(p Progress) {
		p.Name, p.Writing = filepath.Base(path), true
		source.report(p)
	}
	// A bundle has no secrets, so the umask alone decides who may read it.
	temp := filepath.Join(b.work, "bundle")
	if err := os.WriteFile(temp, nil, 0o666); err != nil {
		return err
	}
	return atomicfile.WriteVia(temp, path, func(file *os.File) error { return b.writeTar(ctx, file, index, report) })
}

func (b *builder) writeTar(ctx context.Context, w io.Writer, index Index, report func(Progress)) error {
	text, err := json.MarshalIndent(index, "", "  ")
	if err != nil {
		return err
	}
	list := memoryBlob(append(text, '\n'))
	names := []string{indexName, indexSumName}
	blobs := map[string]blobSource{
		indexName: list, indexSumName: memoryBlob([]byte(list.SHA256 + "  " + indexName + "\n")),
	}
	for _, part := range index.blobUses() {
		if _, added := blobs[blobFolder+part.SHA256]; !added {
			names = append(names, blobFolder+part.SHA256)
			blobs[blobFolder+part.SHA256] = b.blobs[part.SHA256]
		}
	}
	var progress Progress
	for _, p := range blobs {
		progress.Total += p.Size
	}
	archive := tar.NewWriter(w)
	for _, name := range names {
		report(progress)
		if err := writeBlob(ctx, archive, name, blobs[name]); err != nil {
			return err
		}
		progress.Done += blobs[name].Size
	}
	progress.Finished = true
	report(progress)
	return archive.Close()
}

func writeBlob(ctx context.Context, archive *tar.Writer, name string, p blobSource) error {
	if err := archive.WriteHeader(tarHeader(name, p.Size)); err != nil {
		return err
	}
	return p.read(func(r io.Reader) error {
		got, err := copyBlob(ctx, archive, r)
		if err == nil && got != p.Blob {
			err = fmt.Errorf("%s is damaged: its part %.12s does not match its checksum", p.path, p.SHA256)
		}
		return err
	})
}
