package sandbox

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/pando-k8s/pando/internal/sandbox/kubebin"
)

const (
	operatorName = "operator"
	// Only the operator needs a graceful shutdown: the others keep all their state in etcd.
	operatorGrace = 5 * time.Second
)

// component is a child process of the control plane, and the test of its readiness.
type component struct {
	program
	ready func(context.Context) error
}

// children lists every process that a control plane may have, in the order of stopping.
func children() []program {
	return []program{{name: operatorName, grace: operatorGrace}, {name: kubebin.ControllerManager},
		{name: kubebin.APIServer}}
}

// components lists what runs for opts, in the order of starting.
func (f folder) components(opts Options, p ports, etcdURL string, probe *prober) []component {
	apiServer := program{name: kubebin.APIServer, argv: f.apiServerArgv(opts.APIServer, p, etcdURL)}
	list := []component{{apiServer, probe.apiServer}}
	if opts.ControllerManager != "" {
		manager := program{name: kubebin.ControllerManager, argv: f.controllerManagerArgv(opts.ControllerManager)}
		list = append(list, component{manager, probe.controllers})
	}
	if opts.Operator != "" {
		operator := program{name: operatorName, argv: f.operatorArgv(opts, p), grace: operatorGrace}
		list = append(list, component{operator, probe.operator})
	}
	return list
}

func (f folder) apiServerArgv(binary string, p ports, etcdURL string) []string {
	return []string{
		binary,
		"--bind-address=" + loopback,
		"--advertise-address=" + loopback,
		"--secure-port=" + strconv.Itoa(p.APIServer),
		"--tls-cert-file=" + f.pki(apiServerPair),
		"--tls-private-key-file=" + f.pki(apiServerPair),
		"--client-ca-file=" + f.pki(clusterCA+".crt"),
		"--authorization-mode=Node,RBAC",

		"--etcd-servers=" + etcdURL,
		"--etcd-cafile=" + f.pki(etcdCA+".crt"),
		"--etcd-certfile=" + f.pki(etcdClientPair),
		"--etcd-keyfile=" + f.pki(etcdClientPair),

		"--service-account-issuer=https://kubernetes.default.svc.cluster.local",
		"--service-account-key-file=" + f.pki(serviceAccountKey),
		"--service-account-signing-key-file=" + f.pki(serviceAccountKey),

		"--requestheader-client-ca-file=" + f.pki(frontProxyCA+".crt"),
		"--requestheader-allowed-names=" + frontProxyUser,
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--proxy-client-cert-file=" + f.pki(frontProxyPair),
		"--proxy-client-key-file=" + f.pki(frontProxyPair),

		"--service-cluster-ip-range=10.96.0.0/12",
		"--allow-privileged=true",
		// A loopback address is not a valid endpoint of the kubernetes Service.
		"--endpoint-reconciler-type=none",
		// Without this, a webhook or APIService makes the server dial a Service address, which may belong to an
		// unrelated host on this machine's network.
		"--enable-aggregator-routing=true",
	}
}

func (f folder) controllerManagerArgv(binary string) []string {
	// These act on nodes or metrics, and a sandbox has none. Each must exist in every supported version.
	idle := []string{
		"horizontal-pod-autoscaler", "node-ipam", "node-lifecycle", "persistentvolume-attach-detach",
		"persistentvolume-expander", "pod-garbage-collector", "taint-eviction", "ttl",
	}
	return []string{
		binary,
		"--kubeconfig=" + f.controllersKubeconfig(),
		"--controllers=*,-" + strings.Join(idle, "-controller,-") + "-controller",
		"--secure-port=0",
		"--leader-elect=false",
		"--use-service-account-credentials=true",
		"--service-account-private-key-file=" + f.pki(serviceAccountKey),
		"--root-ca-file=" + f.pki(clusterCA+".crt"),
		"--cluster-signing-cert-file=" + f.pki(clusterCA+".crt"),
		"--cluster-signing-key-file=" + f.pki(clusterCA+".pem"),
		// The default is a folder under /usr, which the controller manager would create.
		"--flex-volume-plugin-dir=" + f.path("run", "volume-plugins"),
	}
}

func (f folder) operatorArgv(opts Options, p ports) []string {
	argv := []string{
		opts.Operator, "operator",
		"--kubeconfig=" + f.adminKubeconfig(),
		"--webhook-addr=" + address(p.Webhook),
		"--metrics-addr=" + address(p.Metrics),
		"--health-probe-addr=" + address(p.Health),
	}
	if opts.ConfigDigest != "" {
		argv = append(argv, "--config-file="+f.configFile())
	}
	return argv
}
