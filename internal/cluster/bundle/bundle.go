package bundle

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

const (
	indexName    = "bundle.json"
	indexSumName = "bundle.json.sha256"
	blobFolder   = "blobs/sha256/"
)

// Bundle is an open bundle. Its methods are safe to call in parallel.
type Bundle struct {
	Index
	Path string
	Size int64

	content io.ReaderAt
	closer  io.Closer
	blobs   map[string]*storedBlob
}

type storedBlob struct {
	blobUse
	offset   int64
	verified atomic.Bool
}

// Open reads a bundle's index and checks that every part is there. It reads none of them: see Verify.
func Open(path string) (*Bundle, error) {
	file, size, err := openFile(path)
	if err != nil {
		return nil, fmt.Errorf("open bundle: %w", err)
	}
	b, err := read(file, size)
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("bundle %s: %w", path, err)
	}
	b.Path, b.closer = path, file
	return b, nil
}

func openFile(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	return file, info.Size(), err
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("damaged: %w; copy or build it again", fmt.Errorf(format, args...))
}

func read(content io.ReaderAt, size int64) (*Bundle, error) {
	if isGzip(content) {
		return nil, errors.New("it is compressed; run gunzip on it first")
	}
	entries, err := scanTar(content, size)
	if err != nil && len(entries) > 0 {
		return nil, damaged("%w", err)
	}
	if _, ok := entries[indexName]; !ok {
		return nil, errors.New("not a bundle, or its start is damaged; `pando bundle build` makes one")
	}
	b := &Bundle{Size: size, content: content, blobs: map[string]*storedBlob{}}
	if b.Index, err = readIndex(content, entries); err != nil {
		return nil, err
	}
	for _, part := range b.blobUses() {
		entry, ok := entries[blobFolder+part.SHA256]
		switch {
		case !ok || !validSHA256.MatchString(part.SHA256):
			return nil, damaged("%s is missing", part.owner)
		case entry.size != part.Size:
			return nil, damaged("%s has %d bytes, not %d", part.owner, entry.size, part.Size)
		}
		b.blobs[part.SHA256] = &storedBlob{blobUse: part, offset: entry.offset}
	}
	return b, nil
}

func readIndex(content io.ReaderAt, entries map[string]tarEntry) (Index, error) {
	text, err := readDocument(entries[indexName].section(content))
	if err != nil {
		return Index{}, damaged("%s: %w", indexName, err)
	}
	sum, err := readDocument(entries[indexSumName].section(content))
	if err != nil || !bytes.HasPrefix(sum, []byte(blobOf(text).SHA256)) {
		return Index{}, damaged("%s does not match its checksum", indexName)
	}
	// The version comes first and alone: a later format may give other fields other types.
	var format struct {
		FormatVersion int `json:"formatVersion"`
	}
	if err := json.Unmarshal(text, &format); err != nil || format.FormatVersion < 1 {
		return Index{}, damaged("%s has no format version", indexName)
	}
	if format.FormatVersion > FormatVersion {
		return Index{}, fmt.Errorf("it has format %d, and this Pando reads up to %d; use a newer Pando",
			format.FormatVersion, FormatVersion)
	}
	var index Index
	if err = json.Unmarshal(text, &index); err == nil {
		err = index.validate()
	}
	if err != nil {
		return Index{}, damaged("%w", err)
	}
	return index, nil
}

// Close releases the file.
func (b *Bundle) Close() error { return b.closer.Close() }

// Platform returns the contents for hosts of an architecture.
func (b *Bundle) Platform(arch string) (*Platform, error) {
	var archs []string
	for i, p := range b.Platforms {
		if p.Arch == arch {
			return &b.Platforms[i], nil
		}
		archs = append(archs, p.Arch)
	}
	if err := checkArch(arch); err != nil {
		return nil, err
	}
	list := strings.Join(archs, ",")
	return nil, fmt.Errorf("bundle %s is for %s, not %s; build one with `pando bundle build --version %s --arch %s,%s`",
		b.Path, list, arch, b.Kubernetes, list, arch)
}

// Verify checks every part against its checksum. A part that passed is not read again.
func (b *Bundle) Verify(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, blob := range b.blobs {
		group.Go(func() error { return b.verify(ctx, blob) })
	}
	return group.Wait()
}

func (b *Bundle) verify(ctx context.Context, blob *storedBlob) error {
	if blob.verified.Load() {
		return nil
	}
	got, err := copyBlob(ctx, io.Discard, io.NewSectionReader(b.content, blob.offset, blob.Size))
	if err == nil && got != blob.Blob {
		err = damaged("%s does not match its checksum", blob.owner)
	}
	if err != nil {
		return fmt.Errorf("bundle %s: %w", b.Path, err)
	}
	blob.verified.Store(true)
	return nil
}

// OpenFile returns the content of one of the bundle's files, having verified it.
func (b *Bundle) OpenFile(file File) (io.Reader, error) { return b.open(file.blob()) }

func (b *Bundle) open(want Blob) (io.Reader, error) {
	blob, ok := b.blobs[want.SHA256]
	if !ok {
		return nil, fmt.Errorf("bundle %s has nothing with the checksum %q", b.Path, want.SHA256)
	}
	if err := b.verify(context.Background(), blob); err != nil {
		return nil, err
	}
	return io.NewSectionReader(b.content, blob.offset, blob.Size), nil
}
