package etcd

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
	certutil "k8s.io/client-go/util/cert"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/testing/porttest"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

const testQuota = 4 << 20

// testEtcd is a real etcd on loopback, whose members share a certificate.
type testEtcd struct {
	*testing.T
	Client
	certFile, keyFile string
	writes            int
}

func newTestEtcd(t *testing.T) *testEtcd {
	dir := t.TempDir()
	e := &testEtcd{T: t, certFile: filepath.Join(dir, "crt"), keyFile: filepath.Join(dir, "key")}
	cert, key, err := certutil.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	e.must(errors.Join(err, os.WriteFile(e.certFile, cert, 0o600), os.WriteFile(e.keyFile, key, 0o600)))
	e.TLS, err = TLSConfig(cert, cert, key)
	e.must(err)
	peer := porttest.Reserve(e.T)
	e.Dial, e.Address = new(net.Dialer).DialContext, e.start("a", peer, "a=https://"+peer.String(), "new")
	return e
}

func (e *testEtcd) must(err error) {
	e.Helper()
	if err != nil {
		e.Fatal(err)
	}
}

// start runs a member, and returns its address for clients.
func (e *testEtcd) start(name string, peer netip.AddrPort, peers, state string) string {
	client := porttest.Reserve(e.T).String()
	c := embed.NewConfig()
	c.Name, c.Dir, c.InitialCluster, c.ClusterState = name, e.TempDir(), peers, state
	c.ListenPeerUrls = []url.URL{{Scheme: "https", Host: peer.String()}}
	c.ListenClientUrls = []url.URL{{Scheme: "https", Host: client}}
	c.AdvertisePeerUrls, c.AdvertiseClientUrls = c.ListenPeerUrls, c.ListenClientUrls
	c.ClientTLSInfo.CertFile, c.ClientTLSInfo.KeyFile, c.PeerAutoTLS = e.certFile, e.keyFile, true
	c.SelfSignedCertValidity, c.QuotaBackendBytes, c.UnsafeNoFsync = 1, testQuota, true
	c.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	server, err := embed.StartEtcd(c)
	e.must(err)
	e.Cleanup(server.Close)
	<-server.Server.ReadyNotify()
	return client
}

func (e *testEtcd) status() Status {
	e.Helper()
	status, err := e.Status(e.Context())
	e.must(err)
	return status
}

// join adds the member b, and returns its address for clients.
func (e *testEtcd) join() string {
	peer := porttest.Reserve(e.T)
	id, peers, err := e.AddLearner(e.Context(), "b", peer)
	e.must(err)
	if again, _, err := e.AddLearner(e.Context(), "b", peer); again != id || err != nil {
		e.Fatalf("a second call added %d after %d: %v", again, id, err)
	}
	if err := e.Promote(e.Context(), id); err == nil {
		e.Fatal("a learner that has not started was promoted")
	}
	address := e.start("b", peer, peers, "existing")
	sandboxtest.Eventually(e.T, "b is promoted", func() error { return e.Promote(e.Context(), id) })
	e.must(e.Promote(e.Context(), id))
	if _, _, err := e.AddLearner(e.Context(), "c", peer); err == nil {
		e.Fatal("a voter was taken for a new learner")
	}
	return address
}

func (e *testEtcd) put(key string) error {
	_, err := call(e.Context(), e.Client, e.Address, pb.NewKVClient, pb.KVClient.Put,
		&pb.PutRequest{Key: []byte(key), Value: make([]byte, 200<<10)})
	return err
}

// fill writes to so many keys in turn until etcd has raised its alarm.
func (e *testEtcd) fill(keys int) {
	e.Helper()
	var err error
	for ; err == nil; e.writes++ {
		err = e.put(fmt.Sprint(e.writes % keys))
	}
	if !errors.Is(err, rpctypes.ErrNoSpace) {
		e.Fatal(err)
	}
	sandboxtest.Eventually(e.T, "the alarm shows", func() error {
		if status := e.status(); !status.Full {
			return fmt.Errorf("the status is %+v", status)
		}
		return nil
	})
}

func TestTheOnlyMemberIsReplaced(t *testing.T) {
	t.Parallel()
	e := newTestEtcd(t)
	old := e.status().Members[0].ID
	e.Address = e.join()
	sandboxtest.Eventually(t, "a is removed", func() error { return e.Remove(t.Context(), old) })
	e.must(e.put("key"))
	if members := e.status().Members; len(members) != 1 || members[0].Name != "b" || !members[0].Healthy {
		t.Errorf("the members are %+v", members)
	}
}

func TestTheClientsOwnMemberSucceedsOneThatLeaves(t *testing.T) {
	members := []member{
		{Member: cluster.Member{ID: 1, Healthy: true}, address: "leaving"},
		{Member: cluster.Member{ID: 2, Healthy: true}, address: "first"},
		{Member: cluster.Member{ID: 3, Healthy: true}, address: "second"},
		{Member: cluster.Member{ID: 4}, address: "down"},
		{Member: cluster.Member{ID: 5, Healthy: true, Learner: true}, address: "learner"},
	}
	for own, want := range map[string]int{"leaving": 1, "first": 1, "second": 2, "down": 1, "learner": 1} {
		if got := successor(members, 1, own); got != want {
			t.Errorf("through %s it is member %d, want %d", own, got, want)
		}
	}
	if got := successor(members[:1], 1, "leaving"); got != -1 {
		t.Errorf("the only member is succeeded by member %d", got)
	}
}

func TestReclaimFreesHistoryOnEveryMember(t *testing.T) {
	t.Parallel()
	e := newTestEtcd(t)
	e.join()
	e.fill(1)
	e.must(e.Reclaim(t.Context(), 0))
	e.must(e.put("key"))
	for _, m := range e.status().Members {
		if m.SizeBytes <= 0 || m.SizeBytes > testQuota/2 || m.QuotaBytes != testQuota {
			t.Errorf("it leaves %+v", m)
		}
	}
}

func TestReclaimKeepsTheAlarmIfTheDataDoesNotFit(t *testing.T) {
	t.Parallel()
	e := newTestEtcd(t)
	// At first much of the file is free pages, so it takes a few rounds until it is all data.
	var err error
	for err == nil && e.writes < 100 {
		e.fill(1000)
		err = e.Reclaim(t.Context(), 0)
	}
	if !errors.Is(err, ErrStillFull) || !e.status().Full {
		t.Errorf("got %v and %+v", err, e.status())
	}
}
