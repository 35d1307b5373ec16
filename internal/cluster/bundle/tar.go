package bundle

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"time"
)

// tarEntry is where a file's content lies in an uncompressed tar.
type tarEntry struct{ offset, size int64 }

func (e tarEntry) section(content io.ReaderAt) io.Reader {
	return io.NewSectionReader(content, e.offset, e.size)
}

const maxTarEntries = 100_000

// scanTar maps the files of a tar by reading only its headers. On an error it also returns those found so far.
func scanTar(content io.ReaderAt, size int64) (map[string]tarEntry, error) {
	position := io.NewSectionReader(content, 0, size)
	archive := tar.NewReader(position)
	entries := map[string]tarEntry{}
	for range maxTarEntries {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return entries, nil
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return entries, errors.New("the file is cut short")
		}
		if err != nil {
			return entries, err
		}
		name := path.Clean(header.Name)
		if _, twice := entries[name]; twice || !fs.ValidPath(name) {
			return entries, fmt.Errorf("the entry %q leads out of the archive or is there twice", header.Name)
		}
		switch header.Typeflag {
		case tar.TypeReg:
			offset, _ := position.Seek(0, io.SeekCurrent)
			if header.Size > size-offset {
				return entries, errors.New("the file is cut short")
			}
			entries[name] = tarEntry{offset, header.Size}
		case tar.TypeSymlink:
			// docker save links a repeated layer to its first copy. Links resolve within the map alone.
			if target, ok := entries[path.Join(path.Dir(name), header.Linkname)]; ok {
				entries[name] = target
			}
		}
	}
	return entries, fmt.Errorf("it has more than %d entries", maxTarEntries)
}

func tarHeader(name string, size int64) *tar.Header {
	// A fixed time makes equal contents give equal files.
	return &tar.Header{Name: name, Size: size, Mode: 0o644, ModTime: time.Unix(0, 0), Format: tar.FormatGNU}
}

// tarStream assembles a tar from readers, without a goroutine and without buffering their content.
type tarStream struct{ readers []io.Reader }

const tarBlock = 512

func (s *tarStream) add(name string, size int64, content io.Reader) error {
	var header bytes.Buffer
	if err := tar.NewWriter(&header).WriteHeader(tarHeader(name, size)); err != nil {
		return err
	}
	s.readers = append(s.readers, &header, content, bytes.NewReader(tarPadding(size)))
	return nil
}

func tarPadding(size int64) []byte { return make([]byte, -size&(tarBlock-1)) }

func (s *tarStream) reader() io.Reader {
	return io.MultiReader(append(s.readers, bytes.NewReader(make([]byte, 2*tarBlock)))...)
}

func isGzip(content io.ReaderAt) bool {
	var magic [2]byte
	_, _ = content.ReadAt(magic[:], 0)
	return magic == [2]byte{0x1f, 0x8b}
}

func isTar(content io.Reader) bool {
	_, err := tar.NewReader(content).Next()
	return err == nil
}
