package kube_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/internal/testing/apiproxy"
	"github.com/pando-k8s/pando/kube"
)

func TestOnlySafeRequestsAreRepeated(t *testing.T) {
	f := setUp(t)
	f.client.Hurry(time.Minute)
	f.put("cm", "c", "data: {k: v}")
	ref, none := f.ref("cm", "c"), kube.WriteOptions{}
	generated := f.parse("metadata: {generateName: g-}")
	jsonPatch := func(op string) (*object, error) {
		return f.client.Patch(f.ctx, ref, types.JSONPatchType, []byte("["+op+"]"), none)
	}
	calls := []struct {
		name string
		safe bool
		call func() (*object, error)
	}{
		{"get", true, func() (*object, error) { return f.client.Get(f.ctx, ref) }},
		{"list", true, func() (*object, error) {
			return nil, lastError(f.client.List(f.ctx, ref.Resource, kube.ListOptions{Namespace: f.ns}))
		}},
		{"apply", true, func() (*object, error) { return f.client.Apply(f.ctx, ref, nil, none) }},
		{"update", true, func() (*object, error) { return f.client.Update(f.ctx, ref, nil, none) }},
		{"merge patch", true, func() (*object, error) {
			return f.client.Patch(f.ctx, ref, types.MergePatchType, []byte("{}"), none)
		}},
		{"delete", true, func() (*object, error) {
			return nil, f.client.Delete(f.ctx, ref, kube.DeleteOptions{DryRun: true})
		}},
		{"dry run", true, func() (*object, error) {
			return f.client.Create(f.ctx, f.ref("cm", ""), generated, kube.WriteOptions{DryRun: true})
		}},
		{"guarded JSON patch", true, func() (*object, error) {
			return jsonPatch(`{"op":"test","path":"/metadata/resourceVersion","value":"` +
				f.must(f.direct.Get(f.ctx, ref)).GetResourceVersion() + `"}`)
		}},
		{"JSON patch", false, func() (*object, error) { return jsonPatch(`{"op":"add","path":"/data","value":{}}`) }},
		{"generated name", false, func() (*object, error) {
			return f.client.Create(f.ctx, f.ref("cm", ""), generated, none)
		}},
		{"action", false, func() (*object, error) {
			return f.client.Create(f.ctx, f.ref("sa/token", "default"), nil, none)
		}},
	}
	for name, cause := range map[string]apiproxy.Interceptor{
		"429": apiproxy.Refuse(429, "slow down"), "500": apiproxy.Refuse(500, "etcdserver: leader changed"),
		"502": apiproxy.Refuse(502, ""), "503": apiproxy.Refuse(503, "busy"), "504": apiproxy.Refuse(504, "late"),
		"reset":  apiproxy.Drop,
		"closed": func(http.ResponseWriter, *http.Request, http.Handler) { f.proxy.DropConnections() },
	} {
		for _, c := range calls {
			f.proxy.Reset()
			f.proxy.Intercept(apiproxy.First(2, cause))
			_, err := c.call()
			sent := len(f.proxy.Requests())
			if repeat := c.safe || name == "429"; repeat && (err != nil || sent != 3) ||
				!repeat && (err == nil || sent != 1) {
				t.Errorf("%s after %s: %d requests, error %v", c.name, name, sent, err)
			}
		}
	}
}

func TestLostAnswers(t *testing.T) {
	f := setUp(t)
	lose := func() { f.proxy.Intercept(apiproxy.First(1, apiproxy.LoseAnswer)) }

	lose()
	_, err := f.client.Create(f.ctx, f.ref("cm", ""), f.parse("metadata: {generateName: g-, labels: {set: 'yes'}}"),
		kube.WriteOptions{})
	f.fails(err, "may have taken effect")
	if made := f.names(f.direct.List(f.ctx, f.resource("cm"), f.filled(0))); len(made) != 1 {
		t.Fatalf("made %v", made)
	}

	lose()
	_, err = f.client.Create(f.ctx, f.ref("cm", "c"), nil, kube.WriteOptions{})
	if f.fails(err, "may have succeeded"); !apierrors.IsAlreadyExists(err) {
		t.Fatalf("%v is not AlreadyExists", err)
	}

	f.proxy.Intercept(apiproxy.First(1, apiproxy.CutAfter(20)))
	f.has(f.must(f.client.Get(f.ctx, f.ref("cm", "c"))), "metadata.name", "c")

	lose()
	f.ok(f.client.Delete(f.ctx, f.ref("cm", "c"), kube.DeleteOptions{}))
	if err := f.client.Delete(f.ctx, f.ref("cm", "c"), kube.DeleteOptions{}); !apierrors.IsNotFound(err) {
		t.Fatalf("a second delete: %v", err)
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	f := setUp(t)
	ref := f.ref("sa", "default")
	f.proxy.Intercept(apiproxy.First(1, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Retry-After", "1")
		http.Error(w, "Too many requests, please try again later.", http.StatusTooManyRequests)
	}))
	start := time.Now()
	f.must(f.client.Get(f.ctx, ref))
	if waited := time.Since(start); waited < time.Second {
		t.Fatalf("came back after %s", waited)
	}
}

// Behind a proxy or a load balancer, a server that restarts refuses no connection.
func TestRefusalsAreRepeatedOnlyAfterTheServerWasLost(t *testing.T) {
	for name, c := range map[string]struct {
		before    apiproxy.Interceptor
		riddenOut bool
	}{
		"reset": {apiproxy.Drop, true}, "502": {apiproxy.Refuse(502, ""), true},
		"503": {apiproxy.Refuse(503, "no server"), true},
		"429": {apiproxy.Refuse(429, "slow down"), false}, "500": {apiproxy.Refuse(500, "broken"), false},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			f.client.Hurry(time.Minute)
			ref := f.ref("cm", "c")
			f.proxy.Intercept(apiproxy.First(1, c.before))
			f.must(f.client.Apply(f.ctx, ref, nil, kube.WriteOptions{}))
			for _, code := range []int32{401, 403} {
				f.proxy.Intercept(apiproxy.First(2, apiproxy.Refuse(code, "no roles yet")))
				if _, err := f.client.Get(f.ctx, ref); (err == nil) != c.riddenOut {
					t.Errorf("a %d gave %v", code, err)
				}
			}
		})
	}
}

func TestVerdictsComeBackAtOnce(t *testing.T) {
	f := setUp(t)
	for _, body := range []string{"spec: {x: 1}", "spec: {replicas: many}",
		"spec: {template: {spec: {containers: [{name: c}, {name: c}]}}}"} {
		f.proxy.Reset()
		_, err := f.client.Apply(f.ctx, f.ref("deploy", "d"), f.parse("%s", body), kube.WriteOptions{})
		f.fails(err, "failed to create typed patch object")
		f.sent(1)
	}
	f.put("deploy", "d", deployment)
	for _, bad := range []struct {
		kind  types.PatchType
		patch string
	}{
		{types.ApplyYAMLPatchType,
			`{"apiVersion":"apps/v1","kind":"Deployment","spec":{"template":{"spec":{"overhead":{"cpu":"lots"}}}}}`},
		{types.ApplyYAMLPatchType, `{"apiVersion":"apps/v1","kind":"Deployment","spec":{"replicas":1.5}}`},
		{types.ApplyYAMLPatchType,
			`{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"creationTimestamp":"noon"}}`},
		{types.StrategicMergePatchType, `{"spec":{"template":{"spec":{"containers":[{"image":"x"}]}}}}`},
		{types.StrategicMergePatchType, `{"spec":{"template":{"spec":{"containers":["x"]}}}}`},
		{types.StrategicMergePatchType, `{"spec":{"$patch":"other"}}`},
		{types.JSONPatchType, `[{"op":"remove","path":"/nothing"}]`},
	} {
		f.proxy.Reset()
		_, err := f.client.Patch(f.ctx, f.ref("deploy", "d"), bad.kind, []byte(bad.patch),
			kube.WriteOptions{DryRun: true, Force: true})
		if sent := len(f.proxy.Requests()); err == nil || sent != 1 {
			t.Errorf("%s: %d requests, error %v", bad.patch, sent, err)
		}
	}
}

func TestNothingWaitsForEver(t *testing.T) {
	f := setUp(t)
	ref := f.ref("sa", "default")
	f.client.Hurry(200 * time.Millisecond)
	for want, cause := range map[string]apiproxy.Interceptor{
		"slow down": apiproxy.Refuse(429, "slow down"), "broken": apiproxy.Refuse(500,
			"broken"), "lost the connection": apiproxy.Drop,
	} {
		f.proxy.Intercept(cause)
		_, err := f.client.Get(f.ctx, ref)
		f.fails(err, want)
	}

	f.proxy.Intercept(apiproxy.Hang)
	cfg := rest.CopyConfig(f.proxy.Config)
	cfg.Timeout = 200 * time.Millisecond
	_, err := f.connect(cfg, kube.Options{}).Get(f.ctx, ref)
	f.fails(err, "sent nothing for 200ms")

	ctx, cancel := context.WithCancel(f.ctx)
	f.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		cancel()
		apiproxy.Hang(w, r, next)
	})
	if _, err := f.client.Get(ctx, ref); !errors.Is(err, context.Canceled) {
		t.Fatalf("after cancelling: %v", err)
	}
}

// relay forwards TCP, and can go away as a restarting server does.
type relay struct {
	*fixture
	address string
	mu      sync.Mutex
	open    []io.Closer
}

func (r *relay) hold(c io.Closer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open = append(r.open, c)
}

func (r *relay) up() {
	listener, err := net.Listen("tcp", r.address)
	r.ok(err)
	r.address = listener.Addr().String()
	r.hold(listener)
	go func() {
		for {
			front, err := listener.Accept()
			if err != nil {
				return
			}
			r.hold(front)
			if back, err := net.Dial("tcp", strings.TrimPrefix(r.proxy.Config.Host, "https://")); err == nil {
				r.hold(back)
				go func() { _, _ = io.Copy(front, back) }()
				go func() { _, _ = io.Copy(back, front) }()
			}
		}
	}()
}

func (r *relay) down() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.open {
		_ = c.Close()
	}
	r.open = nil
}

func TestOutages(t *testing.T) {
	f := setUp(t)
	r := &relay{fixture: f, address: "127.0.0.1:0"}
	r.up()
	t.Cleanup(r.down)
	refusals := make(chan struct{}, 1000)
	cfg := rest.CopyConfig(f.proxy.Config)
	cfg.Host = "https://" + r.address
	cfg.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{}).DialContext(ctx, network, address)
		if err != nil {
			refusals <- struct{}{}
		}
		return conn, err
	}
	client, ref := f.connect(cfg, kube.Options{}), f.ref("sa", "default")
	client.BePatient()
	f.must(client.Get(f.ctx, ref))
	r.down()

	_, err := f.connect(cfg, kube.Options{}).Get(f.ctx, ref)
	if f.fails(err, r.address, "refused the connection"); len(refusals) != 1 {
		t.Fatalf("a server that never answered was dialled %d times", len(refusals))
	}

	var group errgroup.Group
	group.Go(func() error { _, err := client.Get(f.ctx, ref); return err })
	for range 3 {
		<-refusals
	}
	// Even what may not be repeated can wait for a connection.
	token := f.ref("sa/token", "default")
	group.Go(func() error { _, err := client.Create(f.ctx, token, nil, kube.WriteOptions{}); return err })
	for range 3 {
		<-refusals
	}
	f.proxy.Intercept(apiproxy.First(2, apiproxy.Refuse(403, "not yet ready to handle request")))
	r.up()
	f.ok(group.Wait())

	// Requests that queue behind an outage do not each sit it out again.
	client.Hurry(time.Second)
	r.down()
	for attempts, tries := 2, 0; attempts > 1; tries++ {
		before := len(refusals)
		_, err = client.Get(f.ctx, ref)
		if attempts = len(refusals) - before; err == nil || tries > 5 {
			t.Fatalf("request %d: %d attempts, error %v", tries, attempts, err)
		}
	}
}

func TestUntrustedCertificateFailsAtOnce(t *testing.T) {
	f := setUp(t)
	cfg := rest.CopyConfig(f.server.Config)
	cfg.Host = f.proxy.Config.Host
	_, err := f.connect(cfg, kube.Options{}).Get(f.ctx, f.ref("sa", "default"))
	if f.fails(err, "certificate"); strings.Contains(err.Error(), "attempts") {
		t.Fatalf("it was retried: %v", err)
	}
}

func TestLoopbackIsNotCompressedAndQPSIsHonoured(t *testing.T) {
	f := setUp(t)
	f.proxy.Intercept(apiproxy.When(func(r *http.Request) bool {
		return r.Header.Get("Accept-Encoding") != ""
	}, apiproxy.Refuse(400, "compressed")))
	cfg := rest.CopyConfig(f.proxy.Config)
	cfg.QPS, cfg.Burst = 0.0001, 1
	client := f.connect(cfg, kube.Options{})
	f.must(client.Get(f.ctx, f.ref("sa", "default")))
	_, err := client.Get(f.ctx, f.ref("sa", "default"))
	f.fails(err, "rate limiter")
}
