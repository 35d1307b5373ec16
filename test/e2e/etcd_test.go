//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/test/lab"
	"github.com/pando-k8s/pando/test/lab/parts"
)

// addEtcdHosts boots h3, h4 and h5, and lists them with the etcd role.
func (s *testCluster) addEtcdHosts() {
	for n := 3; n <= 5; n++ {
		s.add(n, v1alpha1.RoleEtcd)
	}
}

// checkEtcdServers requires both API servers to use just the members at these addresses.
func (s *testCluster) checkEtcdServers(addresses ...string) {
	s.Helper()
	want := "--etcd-servers=https://" + strings.Join(addresses, ":2379,https://") + ":2379"
	for n := 1; n <= 2; n++ {
		if command := s.on(n, "pgrep -ax kube-apiserver"); !slices.Contains(strings.Fields(command), want) {
			s.Errorf("h%d runs no API server with %s:\n%s", n, want, command)
		}
	}
}

// checkEtcdHasMoved requires etcd to run on h3, h4 and h5 alone, and both API servers to use all three.
func (s *testCluster) checkEtcdHasMoved() {
	s.Helper()
	s.checkMembers(3, "h3", "h4", "h5")
	s.checkEtcdServers(s.lab.Host(3).Address, s.lab.Host(4).Address, s.lab.Host(5).Address)
	for n := 1; n <= 2; n++ {
		s.on(n, "! pgrep -x etcd && [ ! -e /var/lib/etcd/member ]")
	}
	for _, host := range s.status().Hosts[2:] {
		if db := host.EtcdDatabase; db.InUseBytes <= 0 || db.SizeBytes < db.InUseBytes || db.QuotaBytes <= 0 {
			s.Errorf("the status of %s has the database %+v", host.Name, db)
		}
	}
}

// whileWriting requires the API to take writes all through change.
func (s *testCluster) whileWriting(change func()) {
	s.Helper()
	stop := s.keepWriting(1)
	change()
	if stop() > 5*time.Second {
		s.Error("that is more than 5s")
	}
}

// TestEtcdMovesToItsOwnHosts moves the members under a writer, and then renews, backs up and restores the cluster.
func TestEtcdMovesToItsOwnHosts(t *testing.T) {
	s := newReadyCluster(t, 2, 0)
	s.addEtcdHosts()
	s.whileWriting(func() {
		s.killWhen("apply", "h3: add-member ...", 3, "[ -e /etc/kubernetes/manifests/etcd.yaml ]")
		s.run(0, "apply", "--yes")
	})
	s.run(0, "plan")
	s.checkEtcdHasMoved()

	began, etcd := time.Now().Add(-time.Second), s.on(3, "pgrep -x etcd")
	s.run(0, "renew-certs")
	for _, port := range []string{"2379", "2380"} {
		if until := s.servedUntil(3, port); until.Before(began.Add(365 * 24 * time.Hour)) {
			t.Errorf("h3 serves an old certificate on port %s, valid until %s", port, until)
		}
	}
	if s.on(3, "pgrep -x etcd") != etcd {
		t.Error("etcd was restarted")
	}

	s.backUpAndRestore()
	s.checkEtcdHasMoved()
	s.on(3, "ls -d /var/lib/etcd/before-restore-*/member")
	s.run(0, "plan")
}

// TestEtcdOnItsOwnHostsFromTheStart creates such a cluster, upgrades, reboots and fills it, and moves etcd back.
func TestEtcdOnItsOwnHostsFromTheStart(t *testing.T) {
	s := newClusterAt(t, parts.V133, 2, 0)
	s.addEtcdHosts()
	s.Spec.Kubeadm.ClusterConfiguration = s.merged(nil,
		`etcd: {local: {extraArgs: [{name: quota-backend-bytes, value: "33554432"}]}}`)
	s.apply()
	s.login()
	s.checkEtcdHasMoved()

	s.Spec.Version, s.bundle = parts.V134, lab.Bundle(t, parts.V134)
	stopPower := s.powerOnAfterReboots(5)
	s.whileWriting(func() {
		s.apply()
		s.run(0, "reboot", "--host", "h3", "--yes")
	})
	if boots := fmt.Sprint(stopPower()); boots != "[0 0 1 0 0]" {
		t.Errorf("the hosts rebooted %s times", boots)
	}
	s.checkUpgraded("h1", "h2", "h3", "h4", "h5")

	s.fillEtcd()
	s.contains(s.run(1, "plan").stdout, "compact-etcd", "etcd's database is full")
	s.run(0, "apply")
	s.kubectl("create", "configmap", "fits-again")

	for n := 3; n <= 5; n++ {
		s.host(n).State = v1alpha1.StateAbsent
	}
	s.whileWriting(func() { s.apply() })
	s.checkMembers(1, "h1", "h2")
	s.checkEtcdServers("127.0.0.1")
	s.checkBare(3)
}

// fillEtcd rewrites one large object until its history has used up etcd's quota.
func (s *testCluster) fillEtcd() {
	s.Helper()
	configMaps := s.clientOn(1).CoreV1().ConfigMaps("default")
	large := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "large"}}
	_, err := configMaps.Create(s.Context(), large, metav1.CreateOptions{})
	for i := 0; err == nil && i < 200; i++ {
		large.Data = map[string]string{"text": fmt.Sprint(i, strings.Repeat("x", 900_000))}
		_, err = configMaps.Update(s.Context(), large, metav1.UpdateOptions{})
	}
	s.contains(fmt.Sprint(err), "database space exceeded")
}
