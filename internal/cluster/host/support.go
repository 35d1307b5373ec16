package host

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"

	"github.com/google/go-containerregistry/pkg/authn"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
	"github.com/pando-k8s/pando/internal/cluster/validate"
	"github.com/pando-k8s/pando/internal/redact"
)

// SupportFiles returns the host's versions, units and logs by file name, without secrets.
func (n *Node) SupportFiles(ctx context.Context) (map[string]string, error) {
	command := ssh.Script(supportScript)
	command.Secret = true
	output, err := n.Conn.Run(ctx, command)
	if err != nil {
		return nil, fmt.Errorf("gather its logs: %w", err)
	}
	r, hide := parseReport(string(output)), n.SupportRedactor()
	files := map[string]string{}
	for name := range r {
		if fs.ValidPath(name) {
			files[name] = hide(string(r.blob(name)))
		}
	}
	return files, nil
}

// SupportRedactor returns a function that hides, in a log, the spec's secrets and all that has the form of one.
func (rs *ResolvedSpec) SupportRedactor() func(string) string {
	var known redact.Redactor
	known.Add(rs.Kubeadm.SecretValues()...)
	validate.EachFile(rs.Declared, func(_ validate.Path, f *v1alpha1.File, _ bool) {
		if f.SecretRef != nil {
			known.Add(f.Content)
		}
	})
	var logins struct{ Auths map[string]authn.AuthConfig }
	_ = json.Unmarshal([]byte(rs.RegistryLogins), &logins) // which is empty without logins
	for _, login := range logins.Auths {
		known.Add(login.Password, login.Auth)
	}
	return func(text string) string { return redact.SharedLog(known.Values(text)) }
}
