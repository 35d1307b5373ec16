package kube

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

const (
	jsonType = "application/json"
	// maxResponseBytes limits a response that is read into memory. Lists stream, and have no limit.
	maxResponseBytes = 256 << 20
)

// request is one call to the server, however many attempts it takes.
type request struct {
	ref          Ref // set by the calls that return an object
	method       string
	path         string // not yet escaped
	query        url.Values
	accept       string
	contentType  string
	etag         string
	body         []byte
	idempotent   bool          // it is safe for the server to receive it twice
	failFast     bool          // a server error is retried only briefly
	withoutSpec  bool          // the object that is returned has no spec
	transcodes   bool          // an answer in protobuf is turned into JSON
	idleTimeouts *idleTimeouts // nil for the client's own limits
	onWarning    func(string)

	// maybeDone is set once an attempt has failed in a way that leaves its effect unknown.
	maybeDone bool
}

// response is a whole successful response.
type response struct {
	code   int
	header http.Header
	body   []byte
}

// fetch sends req and reads the whole answer.
func (c *Client) fetch(ctx context.Context, req *request) (response, error) {
	var a response
	err := c.retry(ctx, req, func() error {
		resp, err := c.attempt(ctx, req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		a = response{code: resp.StatusCode, header: resp.Header}
		if a.body, err = readAtMost(resp, maxResponseBytes+1); err != nil {
			return c.connectionFailed(err)
		}
		if len(a.body) > maxResponseBytes {
			return fmt.Errorf("the answer to %s %s is larger than %d MiB", req.method, req.path, maxResponseBytes>>20)
		}
		return nil
	})
	return a, err
}

// open sends req and returns the successful response with its body unread.
func (c *Client) open(ctx context.Context, req *request) (io.ReadCloser, http.Header, error) {
	var (
		body   io.ReadCloser
		header http.Header
	)
	err := c.retry(ctx, req, func() error {
		resp, err := c.attempt(ctx, req) //nolint:bodyclose // The caller closes it.
		if err == nil {
			body, header = resp.Body, resp.Header
		}
		return err
	})
	return body, header, err
}

// attempt sends req once. Redirects are not followed: credentials go to the configured server only.
func (c *Client) attempt(ctx context.Context, req *request) (*http.Response, error) {
	if c.limiter != nil {
		if err := c.limiter.Wait(ctx); err != nil {
			return nil, fmt.Errorf("wait for the rate limiter: %w", err)
		}
	}
	httpReq, err := c.newHTTPRequest(ctx, req)
	if err != nil {
		return nil, err
	}
	resp, err := c.transport.RoundTrip(httpReq)
	if err != nil {
		return nil, c.connectionFailed(err)
	}
	c.availability.recordResponse()
	c.reportWarnings(req, resp.Header)
	if req.transcodes {
		transcode(resp)
	}
	if resp.StatusCode/100 == 2 || resp.StatusCode == http.StatusNotModified && req.etag != "" {
		return resp, nil
	}
	defer resp.Body.Close()
	return nil, responseError(req, resp)
}

func (c *Client) newHTTPRequest(ctx context.Context, req *request) (*http.Request, error) {
	timeouts := idleTimeouts{c.limits.idle, c.limits.idle}
	if req.idleTimeouts != nil {
		timeouts = *req.idleTimeouts
	}
	target := *c.server
	target.Path, target.RawPath, target.RawQuery = target.Path+req.path, "", req.query.Encode()
	ctx = withIdleTimeouts(ctx, timeouts)
	httpReq, err := http.NewRequestWithContext(ctx, req.method, target.String(), bytes.NewReader(req.body))
	if err != nil {
		return nil, err
	}
	httpReq.Header.Set("Accept", cmp.Or(req.accept, jsonType+", */*"))
	if req.contentType != "" {
		httpReq.Header.Set("Content-Type", req.contentType)
	}
	if req.etag != "" {
		httpReq.Header.Set("If-None-Match", req.etag)
	}
	if c.tokenFile != nil {
		httpReq.Header.Set("Authorization", "Bearer "+c.tokenFile.current())
	}
	return httpReq, nil
}

func (c *Client) reportWarnings(req *request, header http.Header) {
	report := req.onWarning
	if report == nil {
		report = c.onWarning
	}
	if report == nil {
		return
	}
	warnings, _ := utilnet.ParseWarningHeaders(header["Warning"])
	for _, w := range warnings {
		if w.Code == 299 && w.Text != "" {
			report(w.Text)
		}
	}
}

func readAtMost(resp *http.Response, limit int64) ([]byte, error) {
	size := int64(4096)
	if resp.ContentLength >= 0 {
		size = min(resp.ContentLength, 4<<20)
	}
	buf := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err := buf.ReadFrom(io.LimitReader(resp.Body, limit))
	return buf.Bytes(), err
}
