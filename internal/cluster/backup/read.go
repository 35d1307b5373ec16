package backup

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"filippo.io/age"
)

// These bound what is held in memory.
const (
	maxEntry   = 8 << 20
	maxEntries = 64
)

// Open reads the backup at path: see Read.
func Open(path string, identities ...age.Identity) (*Backup, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("open backup: %w", err)
	}
	defer file.Close()
	b, err := Read(file, identities...)
	if err != nil {
		return nil, fmt.Errorf("backup %s: %w", path, err)
	}
	return b, nil
}

// Read decrypts a backup to its very end and verifies its snapshot, so that it never returns a partial one.
func Read(r io.Reader, identities ...age.Identity) (*Backup, error) {
	plain, err := age.Decrypt(r, identities...)
	if _, wrongKey := errors.AsType[*age.NoIdentityMatchError](err); wrongKey {
		return nil, errors.New("the passphrase or the key is not the one that it was written with")
	}
	if err != nil {
		return nil, errors.New("it is not a backup, or its start is damaged")
	}
	b := &Backup{Files: map[string][]byte{}}
	compressed, err := gzip.NewReader(plain)
	if err != nil {
		return nil, damaged(err)
	}
	if err = b.readArchive(compressed); err == nil {
		// age and gzip each know only at their end that nothing was cut off.
		if _, err = io.CopyN(io.Discard, compressed, maxEntry); errors.Is(err, io.EOF) {
			return b, nil
		}
		err = damaged(errors.Join(errors.New("its end is wrong"), err))
	}
	_ = b.Close()
	return nil, err
}

func damaged(err error) error {
	if _, local := errors.AsType[*fs.PathError](err); local {
		return err // a full local disk does not mean that the backup is damaged
	}
	return fmt.Errorf("it is damaged: %w; use another copy", err)
}

func (b *Backup) readArchive(r io.Reader) error {
	archive := tar.NewReader(r)
	if err := b.readHeader(archive); err != nil {
		return err
	}
	for range maxEntries {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) && b.snapshot != nil {
			return nil
		}
		if err == nil {
			err = b.readEntry(entry, archive)
		}
		if err != nil {
			return damaged(err)
		}
	}
	return damaged(errors.New("it has too many entries"))
}

func (b *Backup) readHeader(archive *tar.Reader) error {
	entry, err := archive.Next()
	if err != nil {
		return damaged(err)
	}
	if entry.Name != headerName {
		return errors.New("it is not a backup of Pando's")
	}
	text, err := readSmall(entry, archive)
	if err != nil {
		return damaged(err)
	}
	// A later format may give other fields other types, so the version counts before any error.
	err = json.Unmarshal(text, &b.Header)
	if b.FormatVersion > FormatVersion {
		return fmt.Errorf("it has format %d, and this Pando reads up to %d; use a newer Pando",
			b.FormatVersion, FormatVersion)
	}
	if err != nil || b.FormatVersion < 1 {
		return damaged(fmt.Errorf("%s is not valid", headerName))
	}
	return nil
}

// readEntry skips entries that it does not know, which later releases may add.
func (b *Backup) readEntry(entry *tar.Header, content io.Reader) (err error) {
	switch path, isFile := strings.CutPrefix(entry.Name, filesFolder+"/"); {
	case !fs.ValidPath(entry.Name):
		return fmt.Errorf("the entry %q leads out of the archive", entry.Name)
	case isFile:
		b.Files["/"+path], err = readSmall(entry, content)
	case entry.Name == specName:
		b.Spec, err = readSmall(entry, content)
	case entry.Name == snapshotName:
		expected := b.Etcd
		if entry.Size != expected.Size {
			return fmt.Errorf("the snapshot has %d bytes, not %d", entry.Size, expected.Size)
		}
		if err = b.SetSnapshot(content); err == nil && b.Etcd.SHA256 != expected.SHA256 {
			err = errors.New("the snapshot does not match its checksum")
		}
	}
	return err
}

func readSmall(entry *tar.Header, content io.Reader) ([]byte, error) {
	if entry.Size > maxEntry {
		return nil, fmt.Errorf("%q is larger than %d MiB", entry.Name, maxEntry>>20)
	}
	return io.ReadAll(content)
}
