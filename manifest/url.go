package manifest

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/pando-k8s/pando/internal/download"
)

const fetchTimeout = 5 * time.Minute

func isURL(path string) bool {
	scheme, _, found := strings.Cut(path, "://")
	return found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

func (b *batch) addURL(ctx context.Context, address string) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	u, err := url.Parse(address)
	if err != nil { // The error is not shown, because it may contain a password.
		b.fail("", errors.New("a URL is not valid; check it for spaces and unescaped % signs"))
		return
	}
	name := download.Name(u)
	err = download.Client{}.Stream(ctx, u, func(r io.Reader, size int64) error {
		body := bufio.NewReader(r)
		switch head, err := body.Peek(512); {
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case bytes.HasPrefix(bytes.TrimSpace(head), []byte("<")):
			return errors.New("this is a web page, not a manifest; use the address of the raw file")
		}
		b.addStream(ctx, name, body, max(0, size))
		return nil
	})
	if err != nil {
		b.fail(name, err)
	}
}

// urlName returns a URL as messages show it.
func urlName(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "a URL"
	}
	return download.Name(u)
}
