package cli

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
	"github.com/pando-k8s/pando/manifest"
)

func TestRemediesNameTheFlags(t *testing.T) {
	for err, want := range map[error]string{
		ssh.ErrAuth:           "--ssh-key",
		ssh.ErrUnknownHostKey: "--accept-new-host-keys",
		ssh.ErrChangedHostKey: "",
		&ssh.StaleHostKeyError{Err: ssh.ErrChangedHostKey}:         "--accept-new-host-keys",
		&bundle.RateLimitError{Registry: "docker.io", Err: io.EOF}: "`docker login`, or use --mirror docker.io=",
		&bundle.AmbiguousImageError{Role: bundle.Etcd}:             "--component etcd=",
		&net.OpError{Op: "dial", Err: io.EOF}:                      "--mirror or --from",
	} {
		if got := remedyFor(fmt.Errorf("step: %w", err)); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%v: got %q, want %q", err, got, want)
		}
	}
}

func TestAKustomizationGivenAsAFileAdvisesTheFlag(t *testing.T) {
	_, err := manifest.Parse("f", []byte("apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization"))
	if adviseKustomize(err); err == nil || !strings.HasSuffix(err.Error(), "not a manifest; give its folder to -k") {
		t.Errorf("got %v", err)
	}
}
