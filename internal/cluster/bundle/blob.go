package bundle

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
)

// blobSource says where a blob's content is while a bundle is built: in memory, or in a section of a file.
type blobSource struct {
	Blob
	data   []byte
	path   string
	offset int64
}

func memoryBlob(data []byte) blobSource { return blobSource{Blob: blobOf(data), data: data} }

// fileBlob computes the checksum of a section of a file.
func fileBlob(ctx context.Context, path string, offset, size int64) (blobSource, error) {
	p := blobSource{Blob: Blob{Size: size}, path: path, offset: offset}
	err := p.read(func(r io.Reader) (err error) {
		p.Blob, err = copyBlob(ctx, io.Discard, r)
		return err
	})
	return p, err
}

func (p blobSource) read(use func(io.Reader) error) error {
	if p.path == "" {
		return use(bytes.NewReader(p.data))
	}
	file, err := os.Open(p.path)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(io.NewSectionReader(file, p.offset, p.Size))
}

func (p blobSource) decode(into any) error {
	return p.read(func(r io.Reader) error {
		text, err := readDocument(r)
		if err != nil {
			return err
		}
		return json.Unmarshal(text, into)
	})
}

// maxDocument bounds whatever is read into memory whole: indexes, manifests and checksum lists.
const maxDocument = 8 << 20

func readDocument(r io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxDocument+1))
	if len(text) > maxDocument {
		return nil, fmt.Errorf("larger than %d MiB", maxDocument>>20)
	}
	return text, err
}

func blobOf(data []byte) Blob {
	sum := sha256.Sum256(data)
	return Blob{hex.EncodeToString(sum[:]), int64(len(data))}
}

// copyBlob copies r to w, and returns the checksum and size of the data.
func copyBlob(ctx context.Context, w io.Writer, r io.Reader) (Blob, error) {
	hash := sha256.New()
	size, err := io.CopyBuffer(io.MultiWriter(w, hash), &cancellable{ctx, r}, make([]byte, 256<<10))
	return Blob{hex.EncodeToString(hash.Sum(nil)), size}, err
}

type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c *cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Reader.Read(p)
}
