package export

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
	"github.com/pando-k8s/pando/internal/redact"
)

const (
	// filesSecret is the name that the Cluster gives to the Secret with the files that may be secret.
	filesSecret = "host-files"
	// containerdDropIn gets what Pando's configuration of containerd would drop from Kubespray's.
	containerdDropIn = "/etc/containerd/conf.d/kubespray.toml"
	// baseRuntimeSpec is the file from which Kubespray's containerd takes the limits of containers.
	baseRuntimeSpec = "/etc/containerd/cri-base.json"
)

// kubeadmFile matches the files that the static pods of every cluster read.
var kubeadmFile = regexp.MustCompile(`^/etc/kubernetes/((controller-manager|scheduler)\.conf|pki/(etcd/.*|` +
	`(ca|sa|apiserver|apiserver-(kubelet|etcd)-client|front-proxy-(ca|client))\.(crt|key|pub)))$|^/etc/ssl/etcd/`)

// FilesToRead returns the paths of a host's files that its Cluster may have to declare.
func FilesToRead(foreign *host.Foreign) (paths []string) {
	paths = []string{baseRuntimeSpec}
	for _, component := range cluster.StaticPods() {
		pod := parseStaticPod(foreign.Manifests[component])
		for _, flag := range pod.flags {
			isLog := strings.HasSuffix(flag.Name, "log-path") || flag.Name == "log-file"
			if file := pod.hostPath(flag.Value); file != "" && !isLog && !kubeadmFile.MatchString(file) {
				paths = append(paths, file)
			}
		}
	}
	return paths
}

// convertFiles puts each file in the widest place that gives it to just the hosts that have it.
func (c *conversion) convertFiles() {
	var files []host.SetupFile
	holders := map[host.SetupFile][]Host{}
	for _, h := range c.nodes() {
		for _, f := range c.filesOf(h) {
			f.Inline = slices.ContainsFunc(c.Hosts, func(other Host) bool { return hasInline(other, f.Content) })
			if holders[f] = append(holders[f], h); len(holders[f]) == 1 {
				files = append(files, f)
			}
		}
	}
	// The API server's mounts are in the order of spec.files, and another order would restart it.
	mountOrder := func(f host.SetupFile) int {
		return slices.IndexFunc(c.config.APIServer.ExtraVolumes, func(v kubeadm.Volume) bool {
			return v.HostPath == f.Path
		})
	}
	slices.SortStableFunc(files, func(a, b host.SetupFile) int { return cmp.Compare(mountOrder(a), mountOrder(b)) })
	for _, f := range files {
		file, ok := c.declareFile(f)
		if !ok {
			continue
		}
		taken := slices.ContainsFunc(c.spec.Files, func(other v1alpha1.File) bool { return other.Path == f.Path })
		if roles, ok := c.rolesWith(holders[f], f.Path); ok && !taken {
			file.Roles = roles
			c.spec.Files = append(c.spec.Files, file)
			continue
		}
		for _, h := range holders[f] {
			c.perHost[h.Name].Files = append(c.perHost[h.Name].Files, file)
		}
	}
}

func hasInline(h Host, content string) bool {
	return slices.ContainsFunc(h.Setup.Files, func(f host.SetupFile) bool { return f.Inline && f.Content == content })
}

// filesOf returns just the declared files of a host that Pando manages, since it would take any other over.
func (c *conversion) filesOf(h Host) []host.SetupFile {
	files := slices.Clone(h.Setup.Files)
	if h.Setup.Record.Format > 0 {
		// Pando has not had to write a declared file that was there before an adoption.
		for i, f := range files {
			isRead := func(pod cluster.Component) bool {
				return c.observed.Hosts[h.Name].Revisions[pod][kubeadm.FileKey(f.Path)] != ""
			}
			files[i].Owned = f.Owned || f.Inline || slices.ContainsFunc(cluster.StaticPods(), isRead)
		}
		return slices.DeleteFunc(files, func(f host.SetupFile) bool { return !f.Owned })
	}
	files = slices.DeleteFunc(files, func(f host.SetupFile) bool {
		return c.isOwnKey(f.Path) || f.Path == baseRuntimeSpec && !strings.Contains(h.Foreign.ContainerdDropIn, f.Path)
	})
	if content := h.Foreign.ContainerdDropIn; content != "" {
		files = append(files, host.SetupFile{Path: containerdDropIn, Mode: "0640", Content: content})
	}
	return files
}

// declareFile refers to a Secret for a file of Pando's that may be secret, since to leave it out would delete it.
func (c *conversion) declareFile(f host.SetupFile) (file v1alpha1.File, ok bool) {
	file = v1alpha1.File{Path: f.Path, Mode: unlessDefault(f.Mode, "0600")}
	switch {
	case isPublic(f):
		file.Content = f.Content
	case f.Owned:
		file.SecretRef = &v1alpha1.SecretKeyRef{Name: filesSecret, Key: c.hideFile(f)}
		c.omit("", f.Path+" may be secret", "put it in the Secret "+filesSecret+" under the key "+file.SecretRef.Key)
	default:
		c.omit("", f.Path+" may be secret", "add it to spec.files with a secretRef, so that new hosts get it")
		return file, false
	}
	return file, true
}

var notInKey = regexp.MustCompile(`[^-._a-zA-Z0-9]|^\.`)

func (c *conversion) hideFile(f host.SetupFile) (key string) {
	files := map[string][]byte{}
	maps.Copy(files, c.hidden[filesSecret].Files)
	name := notInKey.ReplaceAllString(path.Base(f.Path), "_")
	key = name
	for n := 2; files[key] != nil; n++ {
		key = fmt.Sprint(n, "-", name)
	}
	files[key] = []byte(f.Content)
	c.hidden[filesSecret] = addon.Data{Files: files}
	return key
}

// publicKinds are the configuration files of Kubernetes that name their credentials by a path.
var publicKinds = []string{
	"Policy", "KubeSchedulerConfiguration", "AdmissionConfiguration", "AuthenticationConfiguration",
	"AuthorizationConfiguration", "EgressSelectorConfiguration", "TracingConfiguration",
}

var credentialKey = regexp.MustCompile(`(?i)\b(auth|identitytoken|headers?|\w*(token|secret))"?\s*[=\].]`)

// isPublic reports whether a file is known to hold no secret. It does not go by the mode, which is often careless.
func isPublic(f host.SetupFile) bool {
	// The scheduler's configuration may have an extender's key in keyData.
	if !utf8.ValidString(f.Content) || redact.LooksSecret(f.Content) || strings.Contains(f.Content, "keyData") {
		return false
	}
	var meta metav1.TypeMeta
	_ = yaml.Unmarshal([]byte(f.Content), &meta) // anything else has no kind
	_, notCertificates := certutil.ParseCertsPEM([]byte(f.Content))
	ofContainerd := f.Path == containerdDropIn && !credentialKey.MatchString(f.Content) || f.Path == baseRuntimeSpec
	return f.Inline || ofContainerd || notCertificates == nil && strings.HasPrefix(f.Content, "-----BEGIN") ||
		slices.Contains(publicKinds, meta.Kind) && strings.Contains(meta.APIVersion, ".k8s.io/")
}

// rolesWith returns the roles that select just the holders of a file. None means every host.
func (c *conversion) rolesWith(holders []Host, file string) ([]v1alpha1.Role, bool) {
	choices := [][]v1alpha1.Role{nil, {v1alpha1.RoleControlPlane}, {v1alpha1.RoleWorker}, {v1alpha1.RoleEtcd}}
	if file != baseRuntimeSpec && slices.Contains(FilesToRead(&c.first.Foreign), file) {
		choices[0], choices[1] = choices[1], choices[0] // a worker that joins later needs no file of a static pod
	}
	for _, roles := range choices {
		selected := c.hostsWhere(func(h Host) bool {
			return h.isNode() && (roles == nil || slices.Contains(c.declared(h).Roles, roles[0]))
		})
		if slices.EqualFunc(selected, holders, func(a, b Host) bool { return a.Name == b.Name }) {
			return roles, true
		}
	}
	return nil, false
}
