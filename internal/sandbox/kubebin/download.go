package kubebin

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

const downloadTimeout = 20 * time.Minute

// download takes name from the mirror, and keeps it only if it matches the published checksum.
func (f Finder) download(ctx context.Context, name, work string) error {
	if runtime.GOOS != "linux" && name != Kubectl {
		return errors.New("the Kubernetes project publishes it for Linux only")
	}
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	url := fmt.Sprintf("%s/release/v%s/bin/%s/%s/%s",
		strings.TrimSuffix(f.Mirror, "/"), f.Version.release(), runtime.GOOS, runtime.GOARCH, name)
	fmt.Fprintf(f.Progress, "Downloading %s %s (once)\n", name, f.Version.release())

	var published strings.Builder
	if err := get(ctx, url+".sha256", &published, 1<<10); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(work, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	hash := sha256.New()
	if err := errors.Join(get(ctx, url, io.MultiWriter(file, hash), 1<<30), file.Sync(), file.Close()); err != nil {
		return err
	}
	want, _, _ := strings.Cut(strings.TrimSpace(published.String()), " ")
	if got := hex.EncodeToString(hash.Sum(nil)); !strings.EqualFold(got, want) {
		return fmt.Errorf("the download has checksum %s, not the published %.64q", got, want)
	}
	return os.Rename(file.Name(), filepath.Join(f.Cache, name))
}

func get(ctx context.Context, url string, w io.Writer, limit int64) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("download %s: %s", request.URL.Redacted(), response.Status)
	}
	if _, err := io.Copy(w, io.LimitReader(response.Body, limit)); err != nil {
		return fmt.Errorf("download %s: %w", request.URL.Redacted(), err)
	}
	return nil
}
