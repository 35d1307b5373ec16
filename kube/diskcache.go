package kube

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/internal/atomicfile"
)

const (
	cacheFormat = 1
	cacheMaxAge = 6 * time.Hour
)

// diskCache keeps one catalog between runs. After any error the client just asks the server. Its methods accept a nil
// receiver.
type diskCache struct{ dir, file string }

type cacheFile struct {
	Format  int             `json:"format"`
	SHA256  string          `json:"sha256"`
	Catalog json.RawMessage `json:"catalog"`
}

func newDiskCache(root string, cfg *rest.Config) *diskCache {
	if root == "" {
		return nil
	}
	dir := filepath.Join(root, fmt.Sprintf("pando-discovery-%d", os.Getuid()))
	return &diskCache{dir: dir, file: filepath.Join(dir, digest(identity(cfg))+".json")}
}

// identity describes the server and the user. It leaves out tokens that are known to rotate.
func identity(cfg *rest.Config) []byte {
	id := fmt.Appendf(nil, "%q %q %q",
		[]string{cfg.Host, cfg.ServerName, cfg.CAFile, cfg.CertFile, cfg.Username, cfg.BearerTokenFile},
		[][]byte{cfg.CAData, cfg.CertData}, cfg.Impersonate)
	if cfg.BearerTokenFile == "" {
		id = fmt.Appendf(id, " %q", cfg.BearerToken)
	}
	if exec := cfg.ExecProvider; exec != nil {
		id = fmt.Appendf(id, " %q %q %q", exec.Command, exec.Args, exec.Env)
	}
	if auth := cfg.AuthProvider; auth != nil {
		id = fmt.Appendf(id, " %q %q", auth.Name, auth.Config)
	}
	return id
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// load returns nil unless the file is private, recent and intact.
func (d *diskCache) load() *catalog {
	if d == nil || !d.isPrivate() {
		return nil
	}
	if info, err := os.Lstat(d.file); err != nil || !info.Mode().IsRegular() || isOld(info) {
		return nil
	}
	data, err := os.ReadFile(d.file)
	var file cacheFile
	cat := &catalog{fromDisk: true}
	if err != nil || json.Unmarshal(data, &file) != nil || file.Format != cacheFormat ||
		file.SHA256 != digest(file.Catalog) || json.Unmarshal(file.Catalog, cat) != nil {
		return nil
	}
	return cat
}

func (d *diskCache) store(cat *catalog) {
	if d == nil || os.MkdirAll(d.dir, 0o700) != nil || !d.isPrivate() {
		return
	}
	d.removeExpired()
	content, err := json.Marshal(cat)
	if err != nil {
		return
	}
	cached := cacheFile{Format: cacheFormat, SHA256: digest(content), Catalog: content}
	_ = atomicfile.Write(d.file, func(file *os.File) error { return json.NewEncoder(file).Encode(cached) })
}

// removeExpired removes what has expired: the files of past servers and tokens, and of killed writers.
func (d *diskCache) removeExpired() {
	entries, _ := os.ReadDir(d.dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && isOld(info) {
			_ = os.Remove(filepath.Join(d.dir, entry.Name()))
		}
	}
}

func (d *diskCache) isPrivate() bool {
	info, err := os.Lstat(d.dir)
	return err == nil && info.IsDir() && isOwnAndPrivate(info)
}

func isOld(info os.FileInfo) bool { return time.Since(info.ModTime()).Abs() > cacheMaxAge }
