// Package apiproxy puts a loopback proxy in front of a real API server, so that tests and
// benchmarks can count requests and inject faults and delay.
package apiproxy

import (
	"crypto/rand"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Interceptor handles a request in the proxy's place. Calling next passes it to the server.
type Interceptor = func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Request is one request that reached the proxy.
type Request struct {
	Method, Path string
	Query        url.Values
}

// Proxy serves TLS and HTTP/2, as the server does.
type Proxy struct {
	// Config and Kubeconfig reach the server through the proxy, as the upstream's user.
	// With another bearer token, or none, the server itself judges the request.
	Config     *rest.Config
	Kubeconfig string

	server *httptest.Server

	mu        sync.Mutex
	intercept Interceptor
	requests  []Request
}

// Start runs a proxy to upstream until the test ends.
func Start(t testing.TB, upstream *rest.Config) *Proxy {
	t.Helper()
	p, token := &Proxy{}, rand.Text()
	// The server closes an HTTP/2 connection after a 401, which would fail the next request on it.
	anonymous := rest.AnonymousClientConfig(upstream)
	anonymous.NextProtos = []string{"http/1.1"}
	asUpstream, asCaller := forwarder(t, upstream), forwarder(t, anonymous)
	next := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			asCaller.ServeHTTP(w, r)
			return
		}
		r = r.Clone(r.Context())
		r.Header.Del("Authorization")
		asUpstream.ServeHTTP(w, r)
	})
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := p.record(r); intercept != nil {
			intercept(w, r, next)
		} else {
			next(w, r)
		}
	}))
	p.server.EnableHTTP2 = true
	p.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	p.server.StartTLS()
	t.Cleanup(func() {
		_ = p.server.Config.Close() // Close alone would wait for open watches.
		p.server.Close()
	})

	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	p.Config = &rest.Config{
		Host: p.server.URL, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: ca}, QPS: -1,
	}
	p.Kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	err := clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"proxy": {Server: p.server.URL, CertificateAuthorityData: ca}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"proxy": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"proxy": {Cluster: "proxy", AuthInfo: "proxy"}},
		CurrentContext: "proxy",
	}, p.Kubeconfig)
	if err != nil {
		t.Fatalf("write the proxy's kubeconfig: %v", err)
	}
	return p
}

func forwarder(t testing.TB, cfg *rest.Config) http.Handler {
	t.Helper()
	cfg = rest.CopyConfig(cfg)
	cfg.DisableCompression = true
	target, _, err := rest.DefaultServerUrlFor(cfg)
	if err != nil {
		t.Fatalf("proxy to %s: %v", cfg.Host, err)
	}
	transport, err := rest.TransportFor(cfg)
	if err != nil {
		t.Fatalf("proxy to %s: %v", cfg.Host, err)
	}
	return &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: transport,
		ErrorLog:  log.New(io.Discard, "", 0),
	}
}

func (p *Proxy) record(r *http.Request) Interceptor {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests, Request{Method: r.Method, Path: r.URL.Path, Query: r.URL.Query()})
	return p.intercept
}

// Intercept hands every later request to intercept. Nil clears it.
func (p *Proxy) Intercept(intercept Interceptor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercept = intercept
}

// Requests returns what has arrived since the start or the last Reset, in order.
func (p *Proxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Reset forgets the requests so far. The interceptor stays.
func (p *Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = nil
}

// DropConnections closes every client's connection, and with it all requests in flight.
func (p *Proxy) DropConnections() { p.server.CloseClientConnections() }
