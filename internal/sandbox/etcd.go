package sandbox

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3rpc"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"
)

// etcdServer is an embedded etcd. Its only listener is gRPC on loopback, behind client certificates:
// a single member needs no peer port.
type etcdServer struct {
	url      string
	embedded *embed.Etcd
	grpc     *grpc.Server
	log      *os.File
}

func startEtcd(ctx context.Context, f folder, serving *tls.Config, disposable bool) (_ *etcdServer, err error) {
	s := &etcdServer{}
	defer func() {
		if err != nil {
			s.stop()
			err = fmt.Errorf("start etcd: %w%s", err, logTail(f.log("etcd")))
		}
	}()
	if s.log, err = openLog(f.log("etcd")); err != nil {
		return nil, err
	}
	if s.embedded, err = embed.StartEtcd(etcdConfig(f, s.log, disposable)); err != nil {
		return nil, err
	}
	select {
	case <-s.embedded.Server.ReadyNotify():
	case <-s.embedded.Server.StopNotify():
		return nil, errors.New("it stopped")
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address(0))
	if err != nil {
		return nil, err
	}
	s.url = "https://" + listener.Addr().String()
	// gRPC's own default would drop the API server for pinging too often.
	pings := grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: embed.DefaultGRPCKeepAliveMinTime})
	s.grpc = v3rpc.Server(s.embedded.Server, serving, nil, pings)
	go func() { _ = s.grpc.Serve(listener) }() // returns at stop
	return s, nil
}

func etcdConfig(f folder, log *os.File, disposable bool) *embed.Config {
	config := embed.NewConfig()
	config.Name = "sandbox"
	config.Dir = f.path("etcd")
	config.InitialCluster = config.InitialClusterFromName(config.Name)
	config.ListenPeerUrls, config.ListenClientUrls = nil, nil
	config.TickMs, config.ElectionMs = 50, 250 // the lone member elects itself at every start
	config.QuotaBackendBytes = 8 << 30
	config.WatchProgressNotifyInterval = 5 * time.Second
	config.UnsafeNoFsync = disposable
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.New(zapcore.NewCore(encoder, log, zap.WarnLevel)))
	return config
}

func (s *etcdServer) stop() {
	if s.grpc != nil {
		s.grpc.Stop()
	}
	if s.embedded != nil {
		s.embedded.Close()
	}
	if s.log != nil {
		_ = s.log.Close()
	}
}
