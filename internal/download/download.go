// Package download fetches files over HTTP. It limits their size, verifies checksums, resumes broken transfers,
// refuses a redirect from https to http, and keeps the credentials in a URL out of its errors.
package download

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"
)

// StallTimeout is how long a server may send nothing.
const StallTimeout = time.Minute

// Client downloads files. The zero value is ready to use.
type Client struct {
	// Transport carries the requests. The default honours the proxy variables.
	Transport http.RoundTripper
	// Accept, if set, is the Accept header.
	Accept string
}

// Stream requests u once, and calls read with the body and its size, which is -1 if unknown.
// read limits the size itself. The error does not name u.
func (c Client) Stream(ctx context.Context, u *url.URL, read func(body io.Reader, size int64) error) error {
	return c.get(ctx, u, http.Header{}, func(response *http.Response, body io.Reader) error {
		return read(body, response.ContentLength)
	})
}

// Bytes downloads a small file into memory, and retries after a temporary failure.
func (c Client) Bytes(ctx context.Context, u *url.URL, maxBytes int64) (data []byte, err error) {
	read := func(body io.Reader, _ int64) (err error) {
		data, err = io.ReadAll(io.LimitReader(body, maxBytes+1))
		return err
	}
	err = retry(ctx, func() (bool, error) { return false, c.Stream(ctx, u, read) })
	if err == nil && int64(len(data)) > maxBytes {
		err = fmt.Errorf("it is larger than %d KiB", maxBytes>>10)
	}
	if err != nil {
		return nil, describe(u, err)
	}
	return data, nil
}

// get sends one request, and gives up on a server that stalls.
func (c Client) get(ctx context.Context, u *url.URL, header http.Header,
	read func(*http.Response, io.Reader) error,
) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := fmt.Errorf("the server sent nothing for %s", StallTimeout)
	watchdog := time.AfterFunc(StallTimeout, func() { cancel(stalled) })
	defer watchdog.Stop()
	if c.Accept != "" {
		header.Set("Accept", c.Accept)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return errors.New("the URL is not valid") // The parser's error would quote its password.
	}
	request.Header = header
	client := &http.Client{Transport: c.Transport, CheckRedirect: checkRedirect}
	response, err := client.Do(request)
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err // Its URL may be a redirect's, with a token in it.
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	status := response.StatusCode
	answersRange := status == http.StatusPartialContent || status == http.StatusRequestedRangeNotSatisfiable
	if status != http.StatusOK && (!answersRange || header.Get("Range") == "") {
		return StatusError(status)
	}
	return read(response, &observedReader{response.Body, func(int) { watchdog.Reset(StallTimeout) }})
}

var (
	errInsecureRedirect = errors.New("the server redirects from https to plain http")
	errRedirectLoop     = errors.New("the server redirects ten times")
)

func checkRedirect(request *http.Request, via []*http.Request) error {
	switch {
	case via[0].URL.Scheme == "https" && request.URL.Scheme != "https":
		return errInsecureRedirect
	case len(via) >= 10:
		return errRedirectLoop
	}
	return nil
}

// StatusError is an HTTP status that brought no file.
type StatusError int

func (e StatusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", int(e), http.StatusText(int(e)))
}

// IsUnreachable reports whether err says that no connection could be made.
func IsUnreachable(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial"
}

// Name returns u as messages show it: without the user and the query, which often contain a credential.
func Name(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

func describe(u *url.URL, err error) error {
	if errors.Is(err, StatusError(http.StatusNotFound)) {
		err = fmt.Errorf("%w; check the version or the address", err)
	}
	return fmt.Errorf("download %s: %w", Name(u), err)
}

type observedReader struct {
	io.Reader
	onRead func(n int)
}

func (o *observedReader) Read(p []byte) (int, error) {
	n, err := o.Reader.Read(p)
	o.onRead(n)
	return n, err
}
