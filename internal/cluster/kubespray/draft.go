package kubespray

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
	"github.com/pando-k8s/pando/internal/cluster/kubespray/ansible"
	"github.com/pando-k8s/pando/internal/cluster/validate"
)

// draft is a Cluster that is being built. A change is tried on a shallow copy,
// so it must replace, and never alter, what a slice or a pointer leads to.
type draft struct {
	v1alpha1.Cluster
	documents [3]ansible.Value
}

// document is one of the upstream configurations under spec.kubeadm.
type document int

const (
	clusterConfig document = iota
	kubeletConfig
	kubeProxyConfig
)

// newDraft is valid from the start, with a placeholder for the hosts, which come last.
func newDraft() draft {
	return draft{Cluster: v1alpha1.Cluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Cluster"},
		ObjectMeta: metav1.ObjectMeta{Name: "cluster"},
		Spec: v1alpha1.ClusterSpec{
			Version: fallbackVersion,
			Hosts: []v1alpha1.Host{{Name: "host", Address: "host",
				Roles: []v1alpha1.Role{v1alpha1.RoleControlPlane}}},
		},
	}}
}

func (d *draft) cluster() *v1alpha1.Cluster {
	raw := func(doc document) *runtime.RawExtension {
		if d.documents[doc].IsEmpty() {
			return nil
		}
		return &runtime.RawExtension{Raw: d.documents[doc].JSON()}
	}
	c := d.Cluster
	c.Spec.Kubeadm = v1alpha1.Kubeadm{
		ClusterConfiguration: raw(clusterConfig), KubeletConfiguration: raw(kubeletConfig),
		KubeProxyConfiguration: raw(kubeProxyConfig),
	}
	return &c
}

func (d *draft) validate() validate.Errors {
	c := d.cluster()
	_, errs := kubeadm.New(c)
	return append(validate.Cluster(c), errs...)
}

func (d *draft) set(doc document, value ansible.Value, path ...string) {
	d.documents[doc] = d.documents[doc].With(value, path...)
}

// items returns a copy of a list in the ClusterConfiguration.
func (d *draft) items(path ...string) []ansible.Value {
	value := d.documents[clusterConfig]
	for _, key := range path {
		value = value.Get(key)
	}
	return slices.Clone(value.Items)
}

// add appends to a list in the ClusterConfiguration, unless the item is there.
func (d *draft) add(item ansible.Value, path ...string) {
	if items := d.items(path...); !slices.ContainsFunc(items, item.Equal) {
		d.set(clusterConfig, list(append(items, item)), path...)
	}
}

// component is where a part of the control plane stands in the ClusterConfiguration.
type component string

const (
	apiServer         component = "apiServer"
	controllerManager component = "controllerManager"
	scheduler         component = "scheduler"
)

// setFlag replaces any earlier value of the flag.
func (d *draft) setFlag(of component, name, value string) {
	sameName := func(flag ansible.Value) bool { return flag.Get("name").Text == name }
	flags := slices.DeleteFunc(d.items(string(of), "extraArgs"), sameName)
	flag := ansible.Value{}.With(ansible.Text(name), "name").With(ansible.Text(value), "value")
	d.set(clusterConfig, list(append(flags, flag)), string(of), "extraArgs")
}
