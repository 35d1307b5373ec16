// Package kube reaches anything that a Kubernetes server offers, with no generated types.
//
// A [Client] turns a name or a kind into a [Resource] through discovery, then reads, writes,
// lists and watches it and its subresources. Objects are unstructured, with int64 for whole
// numbers. Errors from the server work with k8s.io/apimachinery/pkg/api/errors.
//
// Throttling, transient server errors and dropped connections are retried for a bounded time
// wherever a repeat is safe. The package logs nothing and registers nothing globally.
package kube

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
)

// Options configure a [Client]. The zero value is ready to use.
type Options struct {
	// CacheDir is where discovery is kept between runs. Empty keeps it in memory only.
	CacheDir string
	// OnWarning receives the server's warnings, except for calls that bring their own.
	// It may be called from several goroutines at once.
	OnWarning func(string)
}

// Client talks to one server as one identity. It is safe for concurrent use.
type Client struct {
	server       *url.URL
	transport    http.RoundTripper
	limiter      flowcontrol.RateLimiter // nil for no limit
	tokenFile    *tokenFile              // nil without one
	renewable    bool                    // fresh credentials may fix a 401
	program      string                  // the default field manager
	onWarning    func(string)
	limits       limits
	availability availability
	discovery    discovery
}

// New returns a client for the server that cfg names. It sends no request.
//
// Requests are not rate limited unless cfg sets QPS or RateLimiter. If cfg sets Timeout, that
// bounds both how long the server may stay silent and how long a request is retried.
func New(cfg *rest.Config, opts Options) (*Client, error) {
	if cfg == nil || cfg.Host == "" {
		return nil, errors.New("connect: the configuration names no server")
	}
	cfg = rest.CopyConfig(cfg)
	server, _, err := rest.DefaultServerUrlFor(cfg)
	if err != nil {
		return nil, fmt.Errorf("connect: %w", err)
	}
	server.Path = strings.TrimSuffix(server.Path, "/")
	cfg.UserAgent = cmp.Or(cfg.UserAgent, rest.DefaultKubernetesUserAgent())
	// Over loopback, compression costs both ends more time than it saves.
	cfg.DisableCompression = cfg.DisableCompression || isLoopback(server.Hostname())

	c := &Client{
		server:    server,
		limiter:   cfg.RateLimiter,
		renewable: cfg.BearerTokenFile != "" || cfg.ExecProvider != nil || cfg.AuthProvider != nil,
		onWarning: opts.OnWarning,
		limits:    newLimits(cfg.Timeout),
	}
	c.program, _, _ = strings.Cut(cfg.UserAgent, "/")
	c.discovery.disk = newDiskCache(opts.CacheDir, cfg)
	c.discovery.refreshLock = make(chan struct{}, 1)
	if c.limiter == nil && cfg.QPS > 0 {
		c.limiter = flowcontrol.NewTokenBucketRateLimiter(cfg.QPS, cmp.Or(cfg.Burst, rest.DefaultBurst))
	}
	if err := c.connect(cfg); err != nil {
		return nil, fmt.Errorf("connect to %s: %w", server.Redacted(), err)
	}
	return c, nil
}

// connect builds the transport from cfg, which it changes.
func (c *Client) connect(cfg *rest.Config) error {
	var err error
	if cfg.BearerTokenFile != "" {
		if c.tokenFile, err = openTokenFile(cfg.BearerTokenFile, cfg.BearerToken); err != nil {
			return err
		}
		cfg.BearerToken, cfg.BearerTokenFile = c.tokenFile.current(), ""
	}
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper { return idleTimeoutTransport{next} })
	if c.transport, err = rest.TransportFor(cfg); err != nil {
		return err
	}
	if cfg.ExecProvider != nil {
		c.transport = pluginTimeoutTransport{c.transport}
	}
	return nil
}

func isLoopback(host string) bool {
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}
