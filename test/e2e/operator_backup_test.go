//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"filippo.io/age"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/backup"
	"github.com/pando-k8s/pando/test/lab/parts"
)

// checkBackups schedules backups to the operator's folder, and then to an S3 store.
func (h *hub) checkBackups() {
	identity, err := age.GenerateX25519Identity()
	h.must(err)
	h.Spec.Backup = &v1alpha1.Backup{
		Schedule: "@every 2s", Keep: 2, Recipients: []string{identity.Recipient().String()},
	}
	h.declare()
	h.checkShelf(filepath.Join(h.backups, "default", "lab"), identity)

	rclone, err := parts.Rclone(h.Context())
	h.must(err)
	root := h.TempDir()
	shelf := filepath.Join(root, "bucket", "pando", "default", "lab")
	h.must(os.MkdirAll(shelf, 0o700))
	// These are a person's, and those of an earlier cluster of the same name.
	others := []string{filepath.Join(shelf, "notes.txt"), filepath.Join(shelf, "20200101T000000Z-0123456789ab.backup")}
	for _, path := range others {
		h.must(os.WriteFile(path, []byte("keep"), 0o600))
	}
	h.daemon(rclone, "serve", "s3", "--addr", storeAddress, "--auth-key", "user,open-sesame", root)
	h.createSecret("bad-keys",
		map[string][]byte{"AWS_ACCESS_KEY_ID": []byte("user"), "AWS_SECRET_ACCESS_KEY": []byte("wrong")})
	h.createSecret("keys",
		map[string][]byte{"AWS_ACCESS_KEY_ID": []byte("user"), "AWS_SECRET_ACCESS_KEY": []byte("open-sesame\n")})
	h.Spec.Backup.S3 = &v1alpha1.S3Store{Endpoint: "http://" + storeAddress, Bucket: "bucket", Prefix: "pando/",
		SecretRef: v1alpha1.SecretRef{Name: "bad-keys"}}
	h.declare()
	h.await("Ready", "reason: BackupFailed", "signature")
	h.Spec.Backup.S3.SecretRef.Name = "keys"
	h.declare()
	h.await("Ready", "reason: BackedUp", "location: s3://bucket/pando/default/lab/")
	h.checkShelf(shelf, identity, others...)
	h.Spec.Backup = nil
	h.declare()
}

// checkShelf waits for three backups, and requires the last two to be kept beside others.
func (h *hub) checkShelf(dir string, identity age.Identity, others ...string) {
	h.Helper()
	var taken []string
	h.eventually("three backups", func() error {
		h.must(h.read())
		if last := h.seen.Status.LastBackup; last != nil && !slices.Contains(taken, filepath.Base(last.Location)) {
			taken = append(taken, filepath.Base(last.Location))
		}
		if len(taken) < 3 {
			return fmt.Errorf("there were %q", taken)
		}
		return nil
	})
	var kept []string
	h.eventually("the oldest to go", func() error {
		files, err := filepath.Glob(filepath.Join(dir, "*"))
		h.must(err)
		kept = slices.DeleteFunc(slices.Clone(files), func(path string) bool { return slices.Contains(others, path) })
		if len(files) != 2+len(others) || len(kept) != 2 || filepath.Base(kept[0]) == taken[0] {
			return fmt.Errorf("the files are %q", files)
		}
		return nil
	})
	b, err := backup.Open(kept[1], identity)
	h.must(err)
	defer b.Close()
	if b.Cluster != "lab" || b.Etcd.Keys < 100 || len(b.Files["/etc/kubernetes/pki/ca.key"]) == 0 {
		h.Errorf("the backup is %+v", b.Header)
	}
}
