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
	adoptScript           = script("revisions", "adopt")
	balanceScript         = script("balance")
	certifyScript         = script("certify")
	claimScript           = script("claim")
	diagnoseScript        = script("logs", "chains", "diagnose")
	enterScript           = script("logs", "revisions", "enter")
	haproxyScript         = script("haproxy")
	inspectScript         = script("inspect")
	keepScript            = script("revisions", "keep")
	listenScript          = script("listen")
	observeScript         = script("mounts", "revisions", "observe", "certificates")
	publishScript         = script("publish")
	readmitScript         = script("readmit")
	renewScript           = script("renew")
	restartScript         = script("restart")
	rollBackScript        = script("revisions", "chains", "pods", "roll-back")
	routeScript           = script("route")
	runtimeScript         = script("chains", "runtime")
	servicesScript        = script("haproxy", "services")
	setAsideScript        = script("spare", "mounts", "scrub", "aside", "undo")
	startScript           = script("start")
	tryControlPlaneScript = script("revisions", "try-control-plane")
	tryNodeScript         = script("revisions", "chains", "pods", "try-node")
	undoScript            = script("mounts", "scrub", "undo")
	uninstallScript       = script("mounts", "scrub", "uninstall")
)
