package sandbox_test

import (
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/sandbox"
)

// offerAs puts the tests' own Kubernetes in a folder of the box, behind scripts that report another version.
func (b *box) offerAs(version string) string {
	b.t.Helper()
	var found sandbox.Options
	if err := found.FindBinaries(b.t.Context(), io.Discard); err != nil {
		b.t.Fatal(err)
	}
	const script = "#!/bin/sh\nif [ \"$1\" = --version ]; then echo Kubernetes %s; else exec '%s' \"$@\"; fi\n"
	b.write(version+"/kube-apiserver", fmt.Sprintf(script, version, found.APIServer))
	b.write(version+"/kube-controller-manager", fmt.Sprintf(script, version, found.ControllerManager))
	return b.path(version)
}

func (b *box) expectVersion(version string) {
	b.t.Helper()
	if started := b.read("run/started.json"); strings.Count(started, b.path(version)) != 2 {
		b.t.Errorf("the sandbox runs %s, want %s", started, version)
	}
}

func TestASandboxRemembersItsVersion(t *testing.T) {
	t.Parallel()
	b := newBox(t, "box")
	b.env = []string{"KUBEBUILDER_ASSETS=" + b.offerAs("v1.35.1"), "PATH=" + b.offerAs("v1.36.2")}
	// This is the whole marker of a folder from before there were versions.
	b.write("sandbox.json", `{"kind": "PandoSandbox", "version": 1, "ports": {}}`)
	b.run("up", "--no-operator")
	b.expectVersion("v1.35.1")
	b.kubectl("kubeconfig", "create", "configmap", "kept")

	before := b.processes()
	b.run("up", "--no-operator", "--version", "1.35")
	b.refuses("is not a version of Kubernetes", "up", "--no-operator", "--version", "v1.20")
	if !maps.Equal(before, b.processes()) {
		t.Error("the sandbox was restarted for the version that it ran, or for none")
	}

	b.run("up", "--no-operator", "--version", "v1.36")
	b.expectVersion("v1.36.2")
	b.run("down")
	b.refuses("has data of Kubernetes v1.36", "up", "--no-operator", "--version", "v1.35.1")
	b.run("up", "--no-operator")
	b.expectVersion("v1.36.2")
	b.kubectl("kubeconfig", "get", "configmap", "kept")
}
