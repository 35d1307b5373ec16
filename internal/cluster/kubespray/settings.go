package kubespray

import (
	"errors"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster/kubespray/ansible"
)

// change puts a variable's value into a draft.
type change func(*draft, ansible.Value) error

// setting is a variable that has one place in a Cluster.
type setting struct {
	name   string
	change change
}

// field sets a field of an upstream configuration.
func field(doc document, as coercion, path ...string) change {
	return func(d *draft, v ansible.Value) error {
		v, err := as(v)
		d.set(doc, v, path...)
		return err
	}
}

// flag sets a flag of the control plane.
func flag(name string, of ...component) change {
	return func(d *draft, v ansible.Value) error {
		v, err := asFlag(v)
		for _, component := range of {
			d.setFlag(component, name, v.Text)
		}
		return err
	}
}

// unless leaves out a value that the cluster has by default.
func (ch change) unless(usual string) change {
	return func(d *draft, v ansible.Value) error {
		if v.IsScalar() && strings.EqualFold(v.Text, usual) {
			return nil
		}
		return ch(d, v)
	}
}

// fixed accepts only the value that every cluster of Pando's has.
func fixed(value, reason string) change {
	return change(func(*draft, ansible.Value) error { return errors.New(reason) }).unless(value)
}

// controlPlaneSettings are read from the control planes, where Kubespray writes kubeadm's configuration.
func controlPlaneSettings() []setting {
	every := []component{apiServer, controllerManager, scheduler}
	return []setting{
		{"kube_apiserver_port", fixed("6443", "is not 6443, where Pando's API servers listen")},
		{"kube_api_anonymous_auth", fixed("true", "cannot be off: the API servers' health is checked without a login")},
		{"kube_apiserver_node_port_range", flag("service-node-port-range", apiServer).unless("30000-32767")},
		{"kube_apiserver_enable_admission_plugins", flag("enable-admission-plugins", apiServer)},
		{"kube_apiserver_disable_admission_plugins", flag("disable-admission-plugins", apiServer)},
		{"kube_apiserver_request_timeout", flag("request-timeout", apiServer)},
		{"kube_api_runtime_config", flag("runtime-config", apiServer)},
		{"kube_api_aggregator_routing", flag("enable-aggregator-routing", apiServer).unless("false")},
		{"event_ttl_duration", flag("event-ttl", apiServer).unless("1h0m0s")},
		{"kube_profiling", flag("profiling", every...)},
		{"kube_network_node_prefix", nodePrefix},
		{"kube_controller_node_monitor_grace_period", flag("node-monitor-grace-period", controllerManager)},
		{"kube_controller_node_monitor_period", flag("node-monitor-period", controllerManager)},
		{"kube_controller_terminated_pod_gc_threshold", flag("terminated-pod-gc-threshold", controllerManager)},
		{"kube_controller_manager_bind_address", flag("bind-address", controllerManager)},
		{"kube_scheduler_bind_address", flag("bind-address", scheduler)},
		{"tls_min_version", flag("tls-min-version", every...)},
		{"tls_cipher_suites", flag("tls-cipher-suites", every...)},
		// A component's own gates replace the common ones.
		{"kube_feature_gates", flag("feature-gates", every...)},
		{"kube_feature_gates", field(kubeProxyConfig, asGates, "featureGates")},
		{"kube_apiserver_feature_gates", flag("feature-gates", apiServer)},
		{"kube_controller_feature_gates", flag("feature-gates", controllerManager)},
		{"kube_scheduler_feature_gates", flag("feature-gates", scheduler)},
		{"kube_proxy_feature_gates", field(kubeProxyConfig, asGates, "featureGates")},
		{"kubeadm_feature_gates", field(clusterConfig, asGates, "featureGates")},
		{"kube_cert_validity_period", field(clusterConfig, asText, "certificateValidityPeriod")},
		{"kube_ca_cert_validity_period", field(clusterConfig, asText, "caCertificateValidityPeriod")},
		{"kube_asymmetric_encryption_algorithm", field(clusterConfig, asText, "encryptionAlgorithm")},
		{"etcd_data_dir", field(clusterConfig, asText, "etcd", "local", "dataDir").unless("/var/lib/etcd")},
		{"kube_proxy_remove", field(clusterConfig, asBool, "proxy", "disabled").unless("false")},
		{"kube_proxy_strict_arp", field(kubeProxyConfig, asBool, "ipvs", "strictARP").unless("false")},
		{"kube_proxy_scheduler", field(kubeProxyConfig, asText, "ipvs", "scheduler")},
		{"kube_proxy_masquerade_all", field(kubeProxyConfig, asBool, "iptables", "masqueradeAll").unless("false")},
		{"kube_proxy_metrics_bind_address", field(kubeProxyConfig, asText, "metricsBindAddress")},
		{"kube_proxy_nodeport_addresses", field(kubeProxyConfig, asIs, "nodePortAddresses")},
	}
}

func nodePrefix(d *draft, v ansible.Value) error {
	v, err := asInteger(v)
	if err != nil {
		return err
	}
	return flag("node-cidr-mask-size", controllerManager).unless("24")(d, v)
}

// oidcSettings count only where kube_oidc_auth is on.
func oidcSettings() []setting {
	return []setting{
		{"kube_oidc_url", flag("oidc-issuer-url", apiServer)},
		{"kube_oidc_client_id", flag("oidc-client-id", apiServer)},
		{"kube_oidc_ca_file", flag("oidc-ca-file", apiServer)},
		{"kube_oidc_username_claim", flag("oidc-username-claim", apiServer)},
		{"kube_oidc_username_prefix", flag("oidc-username-prefix", apiServer)},
		{"kube_oidc_groups_claim", flag("oidc-groups-claim", apiServer)},
		{"kube_oidc_groups_prefix", flag("oidc-groups-prefix", apiServer)},
	}
}

// nodeSettings count only if every node has the same.
func nodeSettings() []setting {
	kubelet := func(as coercion, path ...string) change { return field(kubeletConfig, as, path...) }
	return []setting{
		{"kubelet_max_pods", kubelet(asInteger, "maxPods")},
		{"kubelet_pod_pids_limit", kubelet(asInteger, "podPidsLimit")},
		{"kubelet_fail_swap_on", kubelet(asBool, "failSwapOn").unless("true")},
		{"kubelet_swap_behavior", kubelet(asText, "memorySwap", "swapBehavior")},
		{"kubelet_status_update_frequency", kubelet(asText, "nodeStatusUpdateFrequency")},
		{"kubelet_logfiles_max_nr", kubelet(asInteger, "containerLogMaxFiles")},
		{"kubelet_logfiles_max_size", kubelet(asText, "containerLogMaxSize")},
		{"kubelet_image_gc_high_threshold", kubelet(asInteger, "imageGCHighThresholdPercent")},
		{"kubelet_image_gc_low_threshold", kubelet(asInteger, "imageGCLowThresholdPercent")},
		{"kubelet_shutdown_grace_period", kubelet(asText, "shutdownGracePeriod")},
		{"kubelet_shutdown_grace_period_critical_pods", kubelet(asText, "shutdownGracePeriodCriticalPods")},
		{"kubelet_cpu_manager_policy", kubelet(asText, "cpuManagerPolicy")},
		{"kubelet_topology_manager_policy", kubelet(asText, "topologyManagerPolicy")},
		{"kubelet_topology_manager_scope", kubelet(asText, "topologyManagerScope")},
		{"kubelet_seccomp_default", kubelet(asBool, "seccompDefault")},
		{"kubelet_event_record_qps", kubelet(asInteger, "eventRecordQPS")},
		{"kubelet_cgroup_driver", fixed("systemd", "is not systemd, which Pando uses")},
		{"kube_read_only_port", kubelet(asInteger, "readOnlyPort").unless("0")},
		{"eviction_hard", kubelet(asTextMap, "evictionHard")},
		{"kube_cpu_reserved", kubelet(asText, "kubeReserved", "cpu")},
		{"kube_memory_reserved", kubelet(asText, "kubeReserved", "memory")},
		{"kube_ephemeral_storage_reserved", kubelet(asText, "kubeReserved", "ephemeral-storage")},
		{"kube_pid_reserved", kubelet(asText, "kubeReserved", "pid")},
		{"system_cpu_reserved", kubelet(asText, "systemReserved", "cpu")},
		{"system_memory_reserved", kubelet(asText, "systemReserved", "memory")},
		{"system_ephemeral_storage_reserved", kubelet(asText, "systemReserved", "ephemeral-storage")},
		{"system_pid_reserved", kubelet(asText, "systemReserved", "pid")},
		{"tls_min_version", kubelet(asText, "tlsMinVersion")},
		{"tls_cipher_suites", kubelet(asIs, "tlsCipherSuites")},
		{"kube_feature_gates", kubelet(asGates, "featureGates")},
		{"kubelet_feature_gates", kubelet(asGates, "featureGates")},
		{"http_proxy", func(d *draft, v ansible.Value) error { return setText(&d.Spec.Proxy.HTTP, v) }},
		{"https_proxy", func(d *draft, v ansible.Value) error { return setText(&d.Spec.Proxy.HTTPS, v) }},
		{"no_proxy", addNoProxy},
		{"additional_no_proxy", addNoProxy},
	}
}

func setText(field *string, v ansible.Value) error {
	v, err := asText(v)
	*field = v.Text
	return err
}
