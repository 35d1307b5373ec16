package bundle

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"
)

const (
	// maxDownload bounds a file whose size is not known beforehand.
	maxDownload = 2 << 30
	// maxStall is how long a server may send nothing.
	maxStall = time.Minute
	// maxFailures counts the attempts in a row that brought no new byte.
	maxFailures = 4
)

// blob returns the content with that checksum from the cache. It first downloads, from u, whatever part is not there yet.
func (d *downloader) blob(ctx context.Context, client *http.Client, u *url.URL, sum string, limit int64, report func(done, total int64)) (piece, error) {
	file, err := openLocked(ctx, filepath.Join(d.CacheDir, "downloads", sum))
	if err != nil {
		return piece{}, err
	}
	defer file.Close()
	// The checksum alone tells a whole download from a part of one.
	measure := func() (piece, error) { return filePiece(ctx, file.Name(), 0, limit) }
	p, err := measure()
	for resumed := p.Size > 0; err == nil && p.SHA256 != sum; resumed = false {
		err = retry(ctx, func() (bool, error) { return resume(ctx, client, u, file, limit, report) })
		if err == nil {
			p, err = measure()
		}
		if err == nil && p.SHA256 != sum {
			// What an earlier build left may have been bad, and earns a second try from the start.
			if err = file.Truncate(0); !resumed {
				err = fmt.Errorf("its SHA-256 is %s, not the published %s", p.SHA256, sum)
			}
		}
	}
	if err != nil {
		return piece{}, fmt.Errorf("download %s: %w", shown(u), err)
	}
	return p, nil
}

// resume appends the rest of u to file, and reports whether the file grew.
func resume(ctx context.Context, client *http.Client, u *url.URL, file *os.File, limit int64, report func(done, total int64)) (bool, error) {
	before, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return false, err
	}
	done := before
	err = get(ctx, client, u, before, func(response *http.Response, body io.Reader) error {
		switch response.StatusCode {
		case http.StatusRequestedRangeNotSatisfiable:
			return nil
		case http.StatusOK:
			done = 0
			if err := file.Truncate(0); err != nil {
				return err
			}
		}
		var total int64
		if response.ContentLength >= 0 {
			total = done + response.ContentLength
		}
		_, err := io.Copy(io.NewOffsetWriter(file, done), &observed{io.LimitReader(body, limit-done), func(n int) {
			done += int64(n)
			report(done, total)
		}})
		return err
	})
	return done > before, err
}

// document downloads a small file.
func (d *downloader) document(ctx context.Context, u *url.URL) ([]byte, error) {
	var text []byte
	err := retry(ctx, func() (bool, error) {
		return false, get(ctx, d.client, u, 0, func(_ *http.Response, body io.Reader) (err error) {
			text, err = readDocument(body)
			return err
		})
	})
	if err != nil {
		return nil, fmt.Errorf("download %s: %w", shown(u), err)
	}
	return text, nil
}

// get requests u from an offset on, and gives up on a server that stalls.
func get(ctx context.Context, client *http.Client, u *url.URL, offset int64, use func(*http.Response, io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(maxStall, func() { cancel(fmt.Errorf("the server sent nothing for %s", maxStall)) })
	defer watchdog.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return err
	}
	// Otherwise Go unpacks a .tar.gz that a server labels as gzip-encoded, and its checksum fails.
	request.Header.Set("Accept-Encoding", "identity")
	request.Header.Set("Accept", manifestTypes+", */*")
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err // its URL may be a redirect's, with a token in it
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= 300 && response.StatusCode != http.StatusRequestedRangeNotSatisfiable {
		return statusError(response.StatusCode)
	}
	return use(response, &observed{response.Body, func(int) { watchdog.Reset(maxStall) }})
}

// shown drops the parts of a URL that often hold a credential.
func shown(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

type statusError int

func (e statusError) Error() string {
	text := fmt.Sprintf("%d %s", int(e), http.StatusText(int(e)))
	if e == http.StatusNotFound {
		text += "; check the version or the address"
	}
	return text
}

func retry(ctx context.Context, attempt func() (progressed bool, err error)) error {
	for failures := 1; ; failures++ {
		progressed, err := attempt()
		if progressed {
			failures = 0
		}
		if err == nil || failures == maxFailures || !temporary(err) {
			return withRemedy(err)
		}
		if err := sleep(ctx, 100*time.Millisecond<<failures); err != nil {
			return err
		}
	}
}

func temporary(err error) bool {
	if status, ok := errors.AsType[statusError](err); ok {
		return status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
	}
	_, disk := errors.AsType[*fs.PathError](err)
	_, certificate := errors.AsType[*tls.CertificateVerificationError](err)
	return !disk && !certificate
}

func withRemedy(err error) error {
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return fmt.Errorf("%w; without a way to that site, use a bundle that `pando bundle build` made elsewhere, or with --mirror or --from", err)
	}
	return err
}

type observed struct {
	io.Reader
	onRead func(n int)
}

func (o *observed) Read(p []byte) (int, error) {
	n, err := o.Reader.Read(p)
	o.onRead(n)
	return n, err
}
