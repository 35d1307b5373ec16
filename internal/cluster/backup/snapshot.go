package backup

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.uber.org/zap"
)

// SnapshotInfo describes an etcd snapshot.
type SnapshotInfo struct {
	Size int64 `json:"size"`
	// SHA256 is that of the database, which etcd appends to it.
	SHA256   string `json:"sha256"`
	Revision int64  `json:"revision"`
	Keys     int    `json:"keys"`
}

// SetSnapshot stores a snapshot as etcd streams it, checks its checksum and its database, and describes it in b.Etcd.
func (b *Backup) SetSnapshot(r io.Reader) error {
	file, err := os.CreateTemp("", "pando-snapshot-")
	if err != nil {
		return err
	}
	_ = b.Close()
	b.snapshot = file
	// Once unlinked, the plain text disappears with this process, however that ends.
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	size, err := io.Copy(file, r)
	if err != nil {
		return err
	}
	computed, appended := sha256.New(), make([]byte, sha256.Size)
	content := io.NewSectionReader(file, 0, size)
	if _, err = io.CopyN(computed, content, size-sha256.Size); err == nil {
		_, err = io.ReadFull(content, appended)
	}
	if err != nil || !bytes.Equal(computed.Sum(nil), appended) {
		return errors.New("the snapshot does not match etcd's checksum")
	}
	status, err := b.status()
	if err != nil {
		return fmt.Errorf("the snapshot's database is corrupt: %w", err)
	}
	b.Etcd = SnapshotInfo{Size: size, SHA256: hex.EncodeToString(appended), Revision: status.Revision,
		Keys: status.TotalKey}
	return nil
}

func (b *Backup) snapshotPath() string { return fmt.Sprint("/dev/fd/", b.snapshot.Fd()) }

func (b *Backup) status() (status snapshot.Status, err error) {
	// The database library panics on some damage, or reads past the end of its mapping.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return snapshot.NewV3(zap.NewNop()).Status(b.snapshotPath())
}

// MemberFiles calls put with each file of the data folder with which one etcd starts a new cluster from the snapshot.
func (b *Backup) MemberFiles(
	name, peerURL string, now time.Time, put func(path string, content io.Reader, size int64) error,
) error {
	dir, err := os.MkdirTemp("", "pando-restore-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	err = snapshot.NewV3(zap.NewNop()).Restore(snapshot.RestoreConfig{
		SnapshotPath:   b.snapshotPath(),
		OutputDataDir:  filepath.Join(dir, "data"),
		Name:           name,
		PeerURLs:       []string{peerURL},
		InitialCluster: name + "=" + peerURL,
		// A new token makes a new cluster ID, so no member of the old cluster can come back into this one.
		InitialClusterToken: rand.Text(),
		RevisionBump:        revisionBump(b.Etcd.Revision, now),
		MarkCompacted:       true,
	})
	if err != nil {
		return fmt.Errorf("restore the snapshot: %w", err)
	}
	data := os.DirFS(filepath.Join(dir, "data"))
	return fs.WalkDir(data, ".", func(path string, entry fs.DirEntry, err error) error {
		// etcd preallocates a log file, which it creates again when it starts.
		if err != nil || entry.IsDir() || filepath.Ext(path) == ".tmp" {
			return err
		}
		file, err := data.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		return put(path, file, info.Size())
	})
}

// revisionBump moves the revision past any that a client has seen, so that all of them list afresh.
// A fixed bump would not do that for a second restore, so the new revision follows the clock, at
// 100,000 a second. That is more than etcd can write, and stays exact in a JSON number for millennia.
func revisionBump(revision int64, now time.Time) uint64 {
	const least = 1_000_000_000
	return uint64(max(least, now.UnixMilli()*100-revision))
}
