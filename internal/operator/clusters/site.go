package clusters

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/backup"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/converge"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/resolve"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

const (
	knownHostsKey = "known_hosts"
	// patience bounds each wait of the engine, as the command's --timeout does.
	patience = 5 * time.Minute
)

// Site is what the controller needs of a converge.Site.
type Site interface {
	LoadAddons(context.Context) error
	Observe(context.Context) (cluster.State, error)
	Lock(ctx context.Context, holder string) error
	Apply(context.Context, converge.ApplyOptions) error
	Heal(context.Context, cluster.Step) error
	Kubeconfig(ctx context.Context, user string, validity time.Duration) (*clientcmdapi.Config, error)
	Backup(context.Context) (*backup.Backup, error)
	Close()
}

func connect(ctx context.Context, resolved *host.ResolvedSpec, options converge.Options) (Site, error) {
	return converge.Connect(ctx, resolved, options)
}

// connect logs in to the hosts, each with the key and the known hosts of its Secret and with nothing of this machine's.
func (p *pass) connect(ctx context.Context, resolved *host.ResolvedSpec) (disconnect func(), err error) {
	options := converge.Options{
		Operation: p.op, Timeout: patience, Dialers: map[string]*ssh.Dialer{},
		Source: bundle.Source{CacheDir: p.opts.CacheDir, Transport: p.opts.Egress.Guard(http.DefaultTransport)},
	}
	bySecret := map[string]*ssh.Dialer{}
	release := func() {
		for _, dialer := range bySecret {
			dialer.Close()
		}
		if options.Bundle != nil {
			options.Bundle.Close()
		}
	}
	for _, host := range p.declared.Spec.Hosts {
		name := cmp.Or(host.SSH.SecretRef, p.declared.Spec.SSH.SecretRef, &v1alpha1.SecretRef{Name: p.declared.Name + "-ssh"}).Name
		if bySecret[name] == nil {
			dialer, err := p.dialer(ctx, name)
			if err != nil {
				release()
				return nil, err
			}
			bySecret[name], p.secrets = dialer, append(p.secrets, name)
		}
		options.Dialers[host.Name] = bySecret[name]
	}
	if !p.op.Delete {
		options.Bundle = p.openBundle(resolved.Spec)
	}
	if p.site, err = p.opts.Connect(ctx, resolved, options); err != nil {
		release()
		return nil, err
	}
	return func() { p.site.Close(); release() }, nil
}

func (p *pass) dialer(ctx context.Context, name string) (*ssh.Dialer, error) {
	data, err := p.secret(ctx, name, corev1.SSHAuthPrivateKey, knownHostsKey)
	if err != nil {
		return nil, err
	}
	dialer, err := ssh.NewDialer(ssh.Options{Keys: [][]byte{data[corev1.SSHAuthPrivateKey]}, KnownHosts: data[knownHostsKey]})
	if err != nil {
		return nil, fmt.Errorf("Secret %s, key %s: %w", name, corev1.SSHAuthPrivateKey, err)
	}
	return dialer, nil
}

// secret reads a Secret in the Cluster's namespace, which must have the keys.
func (p *pass) secret(ctx context.Context, name string, keys ...string) (map[string][]byte, error) {
	secret := &corev1.Secret{}
	switch err := p.server.Get(ctx, client.ObjectKey{Namespace: p.declared.Namespace, Name: name}, secret); {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("there is no Secret %s yet; make it with the keys %s", name, strings.Join(keys, " and "))
	case err != nil:
		return nil, fmt.Errorf("read Secret %s: %w", name, err)
	}
	if missing := slices.DeleteFunc(keys, func(key string) bool { return len(secret.Data[key]) > 0 }); len(missing) > 0 {
		return nil, fmt.Errorf("Secret %s lacks the key %s", name, strings.Join(missing, " and "))
	}
	return secret.Data, nil
}

// openBundle returns the bundle that serves a spec best, or nil.
// Opening one reads only its index.
func (p *pass) openBundle(spec cluster.Spec) (best *bundle.Bundle) {
	if p.opts.BundleDir == "" {
		return nil
	}
	entries, err := os.ReadDir(p.opts.BundleDir)
	if err != nil {
		p.unusable = append(p.unusable, cluster.Problem{Reason: "read --bundle-dir: " + err.Error()})
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".tar" {
			continue
		}
		b, err := bundle.Open(filepath.Join(p.opts.BundleDir, entry.Name()))
		if err != nil {
			p.unusable = append(p.unusable, cluster.Problem{Reason: "skipped in --bundle-dir: " + err.Error()})
			continue
		}
		if b.Kubernetes == spec.Version && (best == nil || resolve.BetterBundle(spec, b, best)) {
			best, b = b, best
		}
		if b != nil {
			b.Close()
		}
	}
	if best != nil {
		p.unusable = nil
	}
	return best
}
