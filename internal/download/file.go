package download

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
)

// File describes a download whose checksum is known.
type File struct {
	URL *url.URL
	// SHA256 is in lower-case hex.
	SHA256   string
	MaxBytes int64
	// OnProgress may be nil. total is zero while it is unknown.
	OnProgress func(done, total int64)
}

// Save makes out contain f, and returns its size. It downloads only the part that out lacks, and retries after
// a temporary failure. out must be open for reading and writing.
func (c Client) Save(ctx context.Context, f File, out *os.File) (size int64, err error) {
	// Only the checksum tells a complete download from a partial one.
	sum, size, err := checksum(ctx, out, f.MaxBytes)
	for resumed := size > 0; err == nil && sum != f.SHA256; resumed = false {
		if err = retry(ctx, func() (bool, error) { return c.resume(ctx, f, out) }); err == nil {
			sum, size, err = checksum(ctx, out, f.MaxBytes)
		}
		if err == nil && sum != f.SHA256 {
			// The part that was there before may have been damaged, so a resumed download starts over once.
			if err = out.Truncate(0); !resumed {
				err = fmt.Errorf("its SHA-256 is %s, not the published %s", sum, f.SHA256)
			}
		}
	}
	if err != nil {
		return 0, describe(f.URL, err)
	}
	return size, nil
}

// resume appends the rest of f to out, and reports whether out grew.
func (c Client) resume(ctx context.Context, f File, out *os.File) (bool, error) {
	before, err := out.Seek(0, io.SeekEnd)
	if err != nil {
		return false, err
	}
	// Without this header, Go unpacks a .tar.gz that a server labels as gzip-encoded, and its checksum fails.
	header := http.Header{"Accept-Encoding": {"identity"}}
	if before > 0 {
		header.Set("Range", fmt.Sprintf("bytes=%d-", before))
	}
	done := before
	err = c.get(ctx, f.URL, header, func(response *http.Response, body io.Reader) error {
		switch response.StatusCode {
		case http.StatusRequestedRangeNotSatisfiable:
			return nil
		case http.StatusOK:
			done = 0
			if err := out.Truncate(0); err != nil {
				return err
			}
		}
		var total int64
		if response.ContentLength >= 0 {
			total = done + response.ContentLength
		}
		count := func(n int) {
			if done += int64(n); f.OnProgress != nil {
				f.OnProgress(done, total)
			}
		}
		_, err := io.Copy(io.NewOffsetWriter(out, done), &observedReader{io.LimitReader(body, f.MaxBytes-done), count})
		return err
	})
	return done > before, err
}

func checksum(ctx context.Context, file *os.File, maxBytes int64) (sum string, size int64, err error) {
	const chunk = 8 << 20 // between two checks of ctx
	hash, content := sha256.New(), io.NewSectionReader(file, 0, maxBytes)
	for n := int64(chunk); n == chunk && err == nil; size += n {
		if n, err = io.Copy(hash, io.LimitReader(content, chunk)); err == nil {
			err = ctx.Err()
		}
	}
	return hex.EncodeToString(hash.Sum(nil)), size, err
}

// PublishedChecksum downloads a list of checksums, and returns the SHA-256 of the named file.
func (c Client) PublishedChecksum(ctx context.Context, list *url.URL, name string) (string, error) {
	text, err := c.Bytes(ctx, list, 8<<20)
	if err != nil {
		return "", err
	}
	if sum, ok := FindChecksum(text, name); ok {
		return sum, nil
	}
	return "", describe(list, fmt.Errorf("it has no SHA-256 for %s", name))
}

// FindChecksum finds the SHA-256 of the named file in the output of sha256sum, or in a text that is a bare checksum.
func FindChecksum(list []byte, name string) (string, bool) {
	lines := strings.Split(strings.TrimSpace(strings.TrimPrefix(string(list), "\ufeff")), "\n")
	for _, line := range lines {
		fields := strings.Fields(line)
		if len(fields) == 0 || len(fields[0]) != 2*sha256.Size {
			continue
		}
		sum, err := hex.DecodeString(fields[0])
		isNamed := len(fields) == 2 && path.Base(strings.TrimPrefix(fields[1], "*")) == name
		if err == nil && (len(lines) == 1 || isNamed) {
			return hex.EncodeToString(sum), true
		}
	}
	return "", false
}
