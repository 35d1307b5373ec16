package kube

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"
)

const (
	tokenFileMaxAge = time.Minute
	// pluginTimeout leaves time for a person to log in through a browser.
	pluginTimeout = 10 * time.Minute
)

// tokenFile is a bearer token that rotates on disk. Unlike client-go's, it can be reread after a 401.
type tokenFile struct {
	path string

	mu     sync.Mutex
	token  string
	readAt time.Time
}

// openTokenFile reads path. It fails only if there is no fallback token either.
func openTokenFile(path, fallback string) (*tokenFile, error) {
	f := &tokenFile{path: path, token: fallback}
	if err := f.read(); err != nil && fallback == "" {
		return nil, err
	}
	return f, nil
}

func (f *tokenFile) current() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.readAt) > tokenFileMaxAge {
		_ = f.read() // A file caught mid-rotation leaves the last token in use.
	}
	return f.token
}

// expire makes the next use read the file again. It accepts a nil receiver.
func (f *tokenFile) expire() {
	if f == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.readAt = time.Time{}
}

func (f *tokenFile) read() error {
	data, err := os.ReadFile(f.path)
	if err != nil {
		return fmt.Errorf("read token file: %w", err)
	}
	token := strings.TrimSpace(string(data))
	if token == "" {
		return fmt.Errorf("token file %s is empty", f.path)
	}
	f.token, f.readAt = token, time.Now()
	return nil
}

// pluginTimeoutTransport stops waiting for an exec plugin that hangs. client-go runs it without a context.
type pluginTimeoutTransport struct{ next http.RoundTripper }

func (g pluginTimeoutTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	type answer struct {
		resp *http.Response
		err  error
	}
	answers, abandoned := make(chan answer), make(chan struct{})
	defer close(abandoned)
	go func() {
		resp, err := g.next.RoundTrip(req)
		select {
		case answers <- answer{resp, err}:
		case <-abandoned:
			if err == nil {
				_ = resp.Body.Close()
			}
		}
	}()
	select {
	case a := <-answers:
		return a.resp, a.err
	case <-req.Context().Done():
		return nil, context.Cause(req.Context())
	case <-time.After(pluginTimeout + idleTimeoutsOf(req.Context()).header):
		return nil, fmt.Errorf("the credential plugin did not finish in %s", pluginTimeout)
	}
}
