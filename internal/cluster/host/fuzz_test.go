package host

import (
	"encoding/base64"
	"net/netip"
	"testing"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/kubeadm"
)

// FuzzReport checks that whatever a host prints, it is not taken for a node without a record that says so.
func FuzzReport(f *testing.F) {
	config, errs := kubeadm.New(&v1alpha1.Cluster{Spec: v1alpha1.ClusterSpec{Version: "v1.34.3"}})
	if len(errs) > 0 {
		f.Fatal(errs)
	}
	b := &ResolvedSpec{Kubeadm: config, Spec: cluster.Spec{
		Name: "edge", Version: "v1.34.3", Bridge: true, LocalProxy: true, Revisions: config.Revisions(nil),
	}}
	f.Add("unit Id=kubelet.service\nunit ActiveState=active\nunit \naddress 2: eth0 inet 10.0.0.5/24\n"+
		"listener 0: 00000000:192B\n"+
		"file abc 644 /etc/x\nrevision etcd {\"format\":1}\netcd-image image: etcd:3.6\nsnapshot /before-v1.db\n"+
		"kubelet-argument --v=1\n",
		`{"format":1,"cluster":"edge","node":"h1","phase":"joined","controlPlane":true}`)
	f.Fuzz(func(t *testing.T, output, record string) {
		host := &cluster.Host{Name: "h1", ControlPlane: true}
		o, err := b.interpret(host, parseReport("mark "+base64.StdEncoding.EncodeToString([]byte(record))+"\n"+output),
			netip.Addr{}, nil, false)
		if err != nil {
			return
		}
		if parsed, err := parseHostRecord([]byte(record)); err != nil || parsed.Phase != o.State.Record.Phase {
			t.Fatalf("the record %q gave %+v", record, o.State.Record)
		}
		o.inspection = o.report
		b.asAdopted(host, o)
	})
}
