package tree

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// The limits of a tree. Names count towards MaxBytes, and so does each copy that a link makes.
const (
	MaxBytes = 100 << 20
	MaxFiles = 50_000
	maxLinks = 1000
)

// ErrTooLarge is for a tree that is over a limit.
var ErrTooLarge = fmt.Errorf("it has more than the limit of %d MiB, %d files or %d links",
	MaxBytes>>20, MaxFiles, maxLinks)

// Builder collects the entries of a Tree.
type Builder struct {
	tree           Tree
	links          map[string]string
	bytes, entries int
}

// NewBuilder returns an empty Builder.
func NewBuilder() *Builder {
	return &Builder{tree: Tree{map[string][]byte{}, map[string]string{}}, links: map[string]string{}}
}

// Count checks the name of an entry, and counts it towards the limits. The methods that add an entry call it.
func (b *Builder) Count(name string, size int) error {
	if !fs.ValidPath(strings.ToValidUTF8(name, "?")) {
		return fmt.Errorf("its entry %q leads outside its folder", name)
	}
	b.entries, b.bytes = b.entries+1, b.bytes+len(name)+size
	if b.entries > MaxFiles || b.bytes > MaxBytes || len(b.links) > maxLinks {
		return ErrTooLarge
	}
	return nil
}

// AddFile adds a regular file.
func (b *Builder) AddFile(name string, data []byte) error {
	b.tree.Files[name] = data
	return b.Count(name, len(data))
}

// AddLink adds a symbolic link.
func (b *Builder) AddLink(name, target string) error {
	b.links[name] = target
	return b.Count(name, len(target))
}

// AddUnusable adds an entry that has no content. what completes "NAME is".
func (b *Builder) AddUnusable(name, what string) error {
	b.tree.Unusable[name] = what
	return b.Count(name, 0)
}

// Build replaces each link by a copy of what it leads to.
func (b *Builder) Build() (*Tree, error) {
	const maxChain = 8
	for range maxChain {
		for _, name := range slices.Sorted(maps.Keys(b.links)) {
			if err := b.follow(name); err != nil {
				return nil, err
			}
		}
	}
	for name := range b.links {
		b.tree.Unusable[name] = "a symbolic link that leads outside the source, in a circle, or nowhere"
	}
	return &b.tree, nil
}

// follow resolves one link, unless other links have to be resolved first.
func (b *Builder) follow(name string) error {
	target := path.Join(path.Dir(name), b.links[name])
	if path.IsAbs(b.links[name]) || !fs.ValidPath(target) {
		return nil
	}
	if data, ok := b.tree.Files[target]; ok {
		delete(b.links, name)
		return b.AddFile(name, data)
	}
	for other := range b.links {
		if strings.HasPrefix(other, prefixOf(target)) {
			return nil
		}
	}
	if b.tree.Check(target) != nil {
		return nil //nolint:nilerr // The link stays unresolved, and is then recorded as unusable.
	}
	for _, file := range b.tree.Below(target) {
		delete(b.links, name)
		if err := b.AddFile(name+"/"+file, b.tree.Files[path.Join(target, file)]); err != nil {
			return err
		}
	}
	return nil
}

// FromArchive reads a tar archive, which may be compressed with gzip.
func FromArchive(data []byte) (*Tree, error) {
	var content io.Reader = bytes.NewReader(data)
	if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		content = unzipped
	}
	b, archive := NewBuilder(), tar.NewReader(io.LimitReader(content, 2*MaxBytes))
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return b.Build()
		} else if err != nil {
			return nil, fmt.Errorf("it is not a usable tar archive: %w", err)
		}
		if err := b.addEntry(header, archive); err != nil {
			return nil, err
		}
	}
}

func (b *Builder) addEntry(header *tar.Header, content io.Reader) error {
	name := path.Clean(header.Name)
	switch header.Typeflag {
	case tar.TypeDir, tar.TypeXGlobalHeader:
		return b.Count(".", 0)
	case tar.TypeSymlink:
		return b.AddLink(name, header.Linkname)
	case tar.TypeLink: // Its target is relative to the top.
		return b.AddLink(name, strings.Repeat("../", strings.Count(name, "/"))+header.Linkname)
	case tar.TypeReg:
		if header.Size > int64(MaxBytes-b.bytes) {
			return ErrTooLarge
		}
		data := make([]byte, header.Size)
		if _, err := io.ReadFull(content, data); err != nil {
			return fmt.Errorf("it is not a usable tar archive: %w", err)
		}
		return b.AddFile(name, data)
	default:
		return b.AddUnusable(name, "not a regular file")
	}
}
