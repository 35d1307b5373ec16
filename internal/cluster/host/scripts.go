package host

import (
	"embed"
	"strings"
)

//go:embed scripts units
var assets embed.FS

// asset returns an embedded file.
func asset(name string) string {
	data, err := assets.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// composedScripts holds every script below by the names of its parts, so that a test can run shellcheck on each.
var composedScripts = map[string]string{}

// script joins files from scripts/, which share their functions, variables and arguments.
func script(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		text.WriteString(asset("scripts/" + name + ".sh"))
	}
	composedScripts[strings.Join(names, "+")] = text.String()
	return text.String()
}

// The scripts that run on hosts.
var (
	proxyBackendsScript = script("proxy-backends")
	reissueScript       = script("reissue-apiserver-cert")
	recordOwnedScript   = script("record-owned")
	diagnoseScript      = script("logs", "chains", "diagnose")
	tailScript          = script("logs", "tail")
	kubeadmScript       = script("logs", "revisions", "enable", "kubeadm")
	haproxyScript       = script("haproxy")
	commitScript        = script("revisions", "commit")
	listenScript        = script("listen")
	observeScript       = script("mounts", "revisions", "observe", "observe-network",
		"observe-endpoint", "certificates")
	phasesScript         = script("kubeadm-phases")
	kubeletCertScript    = script("kubelet-cert")
	rebootScript         = script("revisions", "chains", "pods", "packages", "reboot")
	rebootRequiredScript = script("packages", "reboot-required")
	supportScript        = script("support")
	renewScript          = script("renew")
	restartScript        = script("enable", "restart")
	rollBackScript       = script("revisions", "chains", "pods", "roll-back")
	routeScript          = script("enable", "route")
	runtimeScript        = script("chains", "configure-kernel", "enable", "runtime")
	servicesScript       = script("haproxy", "enable", "services")
	setAsideScript       = script("save-snapshots", "mounts", "remove-approver", "remove-kubernetes",
		"move-etcd-data", "undo")
	startScript              = script("start")
	updateControlPlaneScript = script("revisions", "init-phase", "update-control-plane")
	updateNodeScript         = script("revisions", "chains", "pods", "update-node")
	undoScript               = script("mounts", "remove-approver", "remove-kubernetes", "undo")
	uninstallScript          = script("mounts", "remove-approver", "remove-kubernetes", "uninstall")
)

// Those for members of etcd that come and go on a node.
var (
	addMemberScript   = script("revisions", "init-phase", "add-member")
	keepMemberScript  = script("revisions", "keep-member")
	clearMemberScript = script("mounts", "revisions", "chains", "pods", "clear-member")
)

// Those for the optional parts of the network.
var (
	clearPolicyScript    = script("clear-policy")
	removeApproverScript = script("remove-approver")
	startApproverScript  = script("start-approver")
)
