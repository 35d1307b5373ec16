// Package backup writes and reads the one file from which a cluster can be restored.
//
// The file is a gzipped tar encrypted with age, so `age -d FILE | tar -xz` opens it without Pando:
// backup.json, the spec as cluster.json, the cluster's keys below files/, and etcd.db.
package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"filippo.io/age"

	"github.com/pando-k8s/pando/internal/atomicfile"
	"github.com/pando-k8s/pando/internal/cluster"
)

// FormatVersion is the newest layout that this package reads, and the one it writes.
const FormatVersion = 1

const (
	headerName   = "backup.json"
	specName     = "cluster.json"
	filesFolder  = "files"
	snapshotName = "etcd.db"
)

// Header describes a backup.
type Header struct {
	FormatVersion int       `json:"formatVersion"`
	Cluster       string    `json:"cluster"`
	Kubernetes    string    `json:"kubernetes"`
	Taken         time.Time `json:"taken"`
	// Host is the control plane that the snapshot came from.
	Host string `json:"host"`
	// WithoutQuorum says that the snapshot may lack writes that other members had.
	WithoutQuorum bool         `json:"withoutQuorum,omitempty"`
	Etcd          SnapshotInfo `json:"etcd"`
	// Keys says which rotations the cluster had been through, and Rotating which one was under way.
	Keys     cluster.KeyHistory   `json:"keys,omitzero"`
	Rotating cluster.RotationKind `json:"rotating,omitempty"`
}

// Backup is all that is needed to restore a cluster. Close frees its snapshot.
type Backup struct {
	Header
	// Spec is the Cluster as it was declared, in JSON.
	Spec []byte
	// Files holds the CAs and the keys by their absolute paths on a control plane.
	Files map[string][]byte

	snapshot *os.File
}

// Close frees the snapshot.
func (b *Backup) Close() error {
	if b.snapshot == nil {
		return nil
	}
	return b.snapshot.Close()
}

// Write encrypts the backup to w.
func (b *Backup) Write(w io.Writer, recipients ...age.Recipient) error {
	b.FormatVersion = FormatVersion
	header, err := json.MarshalIndent(b.Header, "", "  ")
	if err != nil {
		return err
	}
	encrypted, err := age.Encrypt(w, recipients...)
	if err != nil {
		return err
	}
	compressed, _ := gzip.NewWriterLevel(encrypted, gzip.BestSpeed)
	archive := tar.NewWriter(compressed)
	add := func(name string, size int64, content io.Reader) {
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: b.Taken})
		}
		if err == nil {
			_, err = io.Copy(archive, content)
		}
	}
	add(headerName, int64(len(header)), bytes.NewReader(header))
	add(specName, int64(len(b.Spec)), bytes.NewReader(b.Spec))
	for _, path := range slices.Sorted(maps.Keys(b.Files)) {
		add(filesFolder+path, int64(len(b.Files[path])), bytes.NewReader(b.Files[path]))
	}
	add(snapshotName, b.Etcd.Size, io.NewSectionReader(b.snapshot, 0, b.Etcd.Size))
	if err != nil {
		return err
	}
	return errors.Join(archive.Close(), compressed.Close(), encrypted.Close())
}

// WriteFile writes the backup to path atomically.
func (b *Backup) WriteFile(path string, recipients ...age.Recipient) error {
	if err := b.writeFile(path, recipients); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

func (b *Backup) writeFile(path string, recipients []age.Recipient) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	return atomicfile.Write(path, func(file *os.File) error { return b.Write(file, recipients...) })
}
