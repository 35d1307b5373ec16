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
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon"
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
	// waitTimeout bounds each wait of the engine, as the command's --timeout does.
	waitTimeout = 5 * time.Minute
)

// Connection is what the controller needs of a converge.Connection.
type Connection interface {
	LoadAddons(context.Context) error
	Observe(context.Context) (cluster.State, error)
	Lock(ctx context.Context, holder string) error
	Apply(context.Context, converge.ApplyOptions) error
	Heal(context.Context, cluster.Step) error
	Kubeconfig(ctx context.Context, user string, validity time.Duration) (*clientcmdapi.Config, error)
	Backup(context.Context) (*backup.Backup, error)
	Close()
}

func connect(ctx context.Context, resolved *host.ResolvedSpec, options converge.Options) (Connection, error) {
	return converge.Connect(ctx, resolved, options)
}

// session is a Connection, with the credentials and the bundle that it was opened with.
type session struct {
	Connection
	// secrets names the Secrets with SSH credentials in the order of their first use, and dialers has one for each.
	secrets []string
	dialers map[string]*ssh.Dialer
	bundle  *bundle.Bundle
	// bundleWarnings are about files in --bundle-dir that could not be opened, if no other one fits.
	bundleWarnings []cluster.Problem
}

// openSession logs in to each host with the key and the known hosts of its Secret, and with none of the operator's.
func openSession(
	ctx context.Context, server client.Reader, opts Options,
	declared *v1alpha1.Cluster, resolved *host.ResolvedSpec, op cluster.Operation, addons *addon.Cache,
) (*session, error) {
	s := &session{dialers: map[string]*ssh.Dialer{}}
	options := converge.Options{
		Operation: op, Timeout: waitTimeout, Dialers: map[string]*ssh.Dialer{},
		Source:     bundle.Source{CacheDir: opts.CacheDir, Transport: opts.Egress.Guard(http.DefaultTransport)},
		Fetcher:    addon.Fetcher{Object: sourceReader(server, declared.Namespace), AllowsHost: opts.Egress},
		AddonCache: addons,
	}
	defaultSecret := &v1alpha1.SecretRef{Name: declared.Name + "-ssh"}
	for _, host := range declared.Spec.Hosts {
		name := cmp.Or(host.SSH.SecretRef, declared.Spec.SSH.SecretRef, defaultSecret).Name
		if s.dialers[name] == nil {
			dialer, err := newDialer(ctx, server, client.ObjectKey{Namespace: declared.Namespace, Name: name})
			if err != nil {
				s.close()
				return nil, err
			}
			s.dialers[name], s.secrets = dialer, append(s.secrets, name)
		}
		options.Dialers[host.Name] = s.dialers[name]
	}
	if !op.Delete && opts.BundleDir != "" {
		s.bundle, s.bundleWarnings = openBestBundle(opts.BundleDir, resolved.Spec)
		options.Bundle = s.bundle
	}
	conn, err := opts.Connect(ctx, resolved, options)
	if err != nil {
		s.close()
		return nil, err
	}
	s.Connection = conn
	return s, nil
}

// sourceReader reads the ConfigMaps and Secrets that addons name.
func sourceReader(server client.Reader, namespace string) func(context.Context, string, string) (addon.Data, error) {
	return func(ctx context.Context, kind, name string) (addon.Data, error) {
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind))
		if err := server.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object); err != nil {
			return addon.Data{}, fmt.Errorf("read %s %s: %w", kind, name, err)
		}
		return addon.DataOf(object)
	}
}

// readHostSecrets reads the Secrets that a Cluster's files and registries name, and leaves out those that are missing.
func readHostSecrets(ctx context.Context, server client.Reader, declared *v1alpha1.Cluster) (resolve.Secrets, error) {
	secrets := resolve.Secrets{}
	for _, name := range resolve.SecretNames(declared.Spec) {
		switch data, err := sourceReader(server, declared.Namespace)(ctx, "Secret", name); {
		case err == nil:
			secrets[name] = data
		case !apierrors.IsNotFound(err):
			return nil, err
		}
	}
	return secrets, nil
}

func (s *session) close() {
	if s.Connection != nil {
		s.Close()
	}
	for _, dialer := range s.dialers {
		dialer.Close()
	}
	if s.bundle != nil {
		s.bundle.Close()
	}
}

// withRemedies gives the operator's own remedies to the blockers whose remedies are worded for the command line.
func (s *session) withRemedies(res result) result {
	if len(res.blockers) == 0 {
		return res
	}
	blockers := slices.Clone(res.blockers)
	for i, blocker := range blockers {
		switch blocker.Code {
		case cluster.LoginRefused:
			blockers[i].Remedy = fmt.Sprintf("the operator logs in with %s and %s of Secret %s",
				corev1.SSHAuthPrivateKey, knownHostsKey, strings.Join(s.secrets, " or "))
		case cluster.SecretMissing:
			blockers[i].Remedy = "the operator reads it in the Cluster's namespace"
		case cluster.NotAdopted:
			blockers[i].Remedy = "check its name and address, or remove it from spec.hosts; " +
				"the operator adopts no cluster, so adopt it with the pando command first"
		}
	}
	return blocked(res.reason, blockers)
}

func newDialer(ctx context.Context, server client.Reader, secret client.ObjectKey) (*ssh.Dialer, error) {
	data, err := readSecret(ctx, server, secret, corev1.SSHAuthPrivateKey, knownHostsKey)
	if err != nil {
		return nil, err
	}
	key := data[corev1.SSHAuthPrivateKey]
	dialer, err := ssh.NewDialer(ssh.Options{Keys: [][]byte{key}, KnownHosts: data[knownHostsKey]})
	if err != nil {
		return nil, fmt.Errorf("Secret %s, key %s: %w", secret.Name, corev1.SSHAuthPrivateKey, err)
	}
	return dialer, nil
}

// readSecret returns the data of a Secret, which must have the keys.
func readSecret(
	ctx context.Context, server client.Reader, id client.ObjectKey, keys ...string,
) (map[string][]byte, error) {
	secret := &corev1.Secret{}
	switch err := server.Get(ctx, id, secret); {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("there is no Secret %s yet; make it with the keys %s",
			id.Name, strings.Join(keys, " and "))
	case err != nil:
		return nil, fmt.Errorf("read Secret %s: %w", id.Name, err)
	}
	missing := slices.DeleteFunc(keys, func(key string) bool { return len(secret.Data[key]) > 0 })
	if len(missing) > 0 {
		return nil, fmt.Errorf("Secret %s lacks the key %s", id.Name, strings.Join(missing, " and "))
	}
	return secret.Data, nil
}

// openBestBundle returns the bundle in dir that suits a spec best, or else nil and what could not be read.
// Opening a bundle reads only its index.
func openBestBundle(dir string, spec cluster.Spec) (best *bundle.Bundle, warnings []cluster.Problem) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		warnings = append(warnings, cluster.Problem{Reason: "read --bundle-dir: " + err.Error()})
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".tar" {
			continue
		}
		b, err := bundle.Open(filepath.Join(dir, entry.Name()))
		if err != nil {
			warnings = append(warnings, cluster.Problem{Reason: "skipped in --bundle-dir: " + err.Error()})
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
		return best, nil
	}
	return nil, warnings
}
