// Package etcd reads, maintains and changes the membership of an etcd that Pando runs.
package etcd

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/pando-k8s/pando/internal/cluster"
)

// callTimeout is how long a member has to answer before it counts as down.
const callTimeout = 3 * time.Second

// Client reaches etcd through one of its members.
type Client struct {
	// Address is that member's host:port.
	Address string
	// Dial connects to it and to the others.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	TLS  *tls.Config
}

// TLSConfig returns the settings for a client certificate, given PEM.
func TLSConfig(ca, cert, key []byte) (*tls.Config, error) {
	roots := x509.NewCertPool()
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil || !roots.AppendCertsFromPEM(ca) {
		return nil, errors.New("etcd's CA or its client certificate is missing or damaged")
	}
	return &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}, nil
}

// connect uses plain gRPC, since etcd's own client would retry,
// and turn a refused connection into a timeout without a cause.
func (c Client) connect(address string) (*grpc.ClientConn, error) {
	dial := func(ctx context.Context, address string) (net.Conn, error) { return c.Dial(ctx, "tcp", address) }
	return grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(credentials.NewTLS(c.TLS)), grpc.WithContextDialer(dial))
}

// call sends one request to the member at address. newClient and method name the gRPC service and its method.
func call[Service, Request, Response any](
	ctx context.Context, c Client, address string, newClient func(grpc.ClientConnInterface) Service,
	method func(Service, context.Context, *Request, ...grpc.CallOption) (*Response, error), request *Request,
) (*Response, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return slowCall(ctx, c, address, newClient, method, request)
}

// slowCall is call without its time limit.
func slowCall[Service, Request, Response any](
	ctx context.Context, c Client, address string, newClient func(grpc.ClientConnInterface) Service,
	method func(Service, context.Context, *Request, ...grpc.CallOption) (*Response, error), request *Request,
) (*Response, error) {
	conn, err := c.connect(address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	response, err := method(newClient(conn), ctx, request)
	return response, rpctypes.Error(err)
}

// member is a member as etcd describes it, and what it says of itself.
type member struct {
	cluster.Member
	address  string
	peerURLs []string
	isLeader bool
	// full says that it knows of an alarm for space, on any member.
	full     bool
	revision int64
}

// Status is etcd as a whole.
type Status struct {
	Members []cluster.Member
	// Full says that it has raised its alarm for space.
	Full bool
}

// Status lists the members, and asks each whether it follows a leader. It fails without quorum.
func (c Client) Status(ctx context.Context) (Status, error) {
	members, err := c.listMembers(ctx)
	var status Status
	for _, m := range members {
		status.Members, status.Full = append(status.Members, m.Member), status.Full || m.full
	}
	return status, err
}

// Members is the members of Status.
func (c Client) Members(ctx context.Context) ([]cluster.Member, error) {
	status, err := c.Status(ctx)
	return status.Members, err
}

func (c Client) listMembers(ctx context.Context) ([]member, error) {
	list, err := call(ctx, c, c.Address, pb.NewClusterClient, pb.ClusterClient.MemberList,
		&pb.MemberListRequest{Linearizable: true})
	if err != nil {
		return nil, fmt.Errorf("list etcd members: %w", err)
	}
	members := make([]member, len(list.Members))
	var group sync.WaitGroup
	for i, listed := range list.Members {
		m := &members[i]
		peer, _ := netip.ParseAddrPort(hostOf(listed.PeerURLs))
		m.Member = cluster.Member{ID: listed.ID, Name: listed.Name, IP: peer.Addr(), Learner: listed.IsLearner}
		m.address, m.peerURLs = hostOf(listed.ClientURLs), listed.PeerURLs
		if m.address == "" {
			continue
		}
		group.Go(func() {
			status, err := call(ctx, c, m.address, pb.NewMaintenanceClient, pb.MaintenanceClient.Status,
				&pb.StatusRequest{})
			if err != nil || status.Header.MemberId != m.ID {
				return
			}
			m.Healthy, m.isLeader, m.revision = status.Leader != 0, status.Leader == m.ID, status.Header.Revision
			m.SizeBytes, m.InUseBytes, m.QuotaBytes = status.DbSize, status.DbSizeInUse, status.DbSizeQuota
			// Asking for the alarms themselves would write to etcd's log.
			m.full = strings.Contains(strings.Join(status.Errors, " "), pb.AlarmType_NOSPACE.String())
		})
	}
	group.Wait()
	return members, nil
}

func hostOf(urls []string) string {
	if len(urls) == 0 {
		return ""
	}
	parsed, err := url.Parse(urls[0])
	if err != nil {
		return ""
	}
	return parsed.Host
}
