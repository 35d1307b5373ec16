package cli

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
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
