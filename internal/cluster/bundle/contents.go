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

// contents gathers what goes into a bundle.
type contents struct {
	work string // for unpacked files

	mu        sync.Mutex
	pieces    map[string]piece
	platforms map[string]*Platform
}

func (c *contents) platform(arch string) *Platform {
	if c.platforms[arch] == nil {
		c.platforms[arch] = &Platform{Arch: arch}
	}
	return c.platforms[arch]
}

func (c *contents) addFile(arch, name, version string, p piece) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	platform := c.platform(arch)
	platform.Versions.note(name, version)
	if other, ok := platform.File(name); !ok {
		platform.Files = append(platform.Files, File{name, p.SHA256, p.Size})
		c.pieces[p.SHA256] = p
	} else if other.blob() != p.Blob {
		return fmt.Errorf("there is already another %s for %s; keep one of them", name, arch)
	}
	return nil
}

func (c *contents) addImage(name string, found foundImage) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	image := Image{Name: name, Role: Addon, Digest: "sha256:" + found.pieces[0].SHA256, MediaType: string(found.mediaType)}
	for _, p := range found.pieces {
		image.Blobs = append(image.Blobs, p.Blob)
		c.pieces[p.SHA256] = p
	}
	platform := c.platform(found.arch)
	if i := slices.IndexFunc(platform.Images, func(i Image) bool { return i.Name == name }); i < 0 {
		platform.Images = append(platform.Images, image)
	} else if platform.Images[i].Blobs[1] != image.Blobs[1] {
		return fmt.Errorf("there is already another %s for %s; keep one of them", name, found.arch)
	}
	return nil
}

// index lists what was gathered for the request's architectures, and checks that it is all there.
func (c *contents) index(request Request, source Source) (Index, error) {
	index := Index{FormatVersion: FormatVersion, Kubernetes: request.Kubernetes}
	for _, document := range request.Documents {
		p := pieceOf(document.Text)
		c.pieces[p.SHA256] = p
		index.Documents = append(index.Documents, File{"addons/" + document.Name, p.SHA256, p.Size})
	}
	// A folder may hold a release that the downloads do not know.
	components, _ := componentsFor(request.Kubernetes, request.Components)
	var faults []error
	for _, arch := range request.Archs {
		p := c.platform(arch)
		slices.SortFunc(p.Files, func(a, b File) int { return cmp.Compare(a.Name, b.Name) })
		slices.SortFunc(p.Images, func(a, b Image) int { return cmp.Compare(a.Name, b.Name) })
		for _, role := range requiredRoles() {
			err := p.cast(role, components.image(role, request.Kubernetes))
			faults = append(faults, source.withRemedy(err), p.confirmTag(role, request.Components))
		}
		if _, found := p.Image(HAProxy); !found && !request.WithoutHAProxy {
			faults = append(faults, fmt.Errorf("for %s it lacks an image of %s", arch, HAProxy.repository()))
		}
		if err := p.Versions.confirm(request.Components); err != nil {
			faults = append(faults, fmt.Errorf("for %s %w", arch, err))
		}
		for _, name := range request.Images {
			if !slices.ContainsFunc(p.Images, func(i Image) bool { return i.Name == name }) {
				faults = append(faults, fmt.Errorf("for %s it lacks the image %s", arch, name))
			}
		}
		index.Platforms = append(index.Platforms, *p)
	}
	return index, errors.Join(append(faults, index.validate())...)
}

// cast gives a role to the preferred image, or else to the only one from the role's repository.
func (p *Platform) cast(role Role, preferred string) error {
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

// confirmTag fails if the image in a role is not of the version that was asked for.
func (p *Platform) confirmTag(role Role, asked Components) error {
	image, found := p.Image(role)
	if tag := asked.fields()[string(role)]; found && tag != nil && *tag != "" && versions.Number(*tag) != versions.Number(image.Tag()) {
		return fmt.Errorf("for %s it has %s, and the tag %s is asked for", p.Arch, image.Name, *tag)
	}
	return nil
}

func (c *contents) write(ctx context.Context, index Index, path string, source Source) error {
	report := func(p Progress) {
		p.Name, p.Writing = filepath.Base(path), true
		source.report(p)
	}
	// A bundle has no secrets, so the umask alone decides who may read it.
	temp := filepath.Join(c.work, "bundle")
	if err := os.WriteFile(temp, nil, 0o666); err != nil {
		return err
	}
	return atomicfile.WriteVia(temp, path, func(file *os.File) error { return c.writeTar(ctx, file, index, report) })
}

func (c *contents) writeTar(ctx context.Context, w io.Writer, index Index, report func(Progress)) error {
	text, err := json.MarshalIndent(index, "", "  ")
	if err != nil {
		return err
	}
	list := pieceOf(append(text, '\n'))
	names := []string{indexName, indexSumName}
	pieces := map[string]piece{indexName: list, indexSumName: pieceOf([]byte(list.SHA256 + "  " + indexName + "\n"))}
	for _, part := range index.parts() {
		if _, added := pieces[blobFolder+part.SHA256]; !added {
			names = append(names, blobFolder+part.SHA256)
			pieces[blobFolder+part.SHA256] = c.pieces[part.SHA256]
		}
	}
	var progress Progress
	for _, p := range pieces {
		progress.Total += p.Size
	}
	archive := tar.NewWriter(w)
	for _, name := range names {
		report(progress)
		if err := writePiece(ctx, archive, name, pieces[name]); err != nil {
			return err
		}
		progress.Done += pieces[name].Size
	}
	progress.Finished = true
	report(progress)
	return archive.Close()
}

func writePiece(ctx context.Context, archive *tar.Writer, name string, p piece) error {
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
