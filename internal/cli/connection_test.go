package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
)

// These cases only build a configuration: none of them connects anywhere.
func TestNoKubeconfigIsNeverLocalhost8080(t *testing.T) {
	const named = `{clusters: [{name: c, cluster: {server: "http://localhost:8080"}}], contexts: [{name: x, context: {cluster: c}}]`
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for _, c := range []struct{ kubeconfig, flags, wantErr string }{
		{"absent", "", "pando sandbox up"},
		{"", "", "pando sandbox up"},
		{"", "--token t -n other", "pando sandbox up"},
		{"{current-context: x, contexts: [{name: x, context: {cluster: gone}}]}", "", `no server for cluster "gone"`},
		{named + "}", "", "pass --context with one of x"},
		{named + "}", "--context y", `"y"`},
		{"[", "", "read the kubeconfig"},
		{named + "}", "--context x", ""},
		{named + ", current-context: x}", "", ""},
		{"", "--server http://localhost:8080", ""},
	} {
		path := filepath.Join(t.TempDir(), "config")
		t.Setenv("KUBECONFIG", path)
		if c.kubeconfig != "absent" {
			if err := os.WriteFile(path, []byte("---\n"+c.kubeconfig), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		connection, flags := newConnection(), pflag.NewFlagSet("", pflag.ContinueOnError)
		connection.addFlags(flags)
		if err := flags.Parse(strings.Fields(c.flags)); err != nil {
			t.Fatal(err)
		}
		if _, err := connection.restConfig(); (err == nil) != (c.wantErr == "") ||
			err != nil && !strings.Contains(err.Error(), c.wantErr) {
			t.Errorf("kubeconfig %q, flags %q: error %v, want %q", c.kubeconfig, c.flags, err, c.wantErr)
		}
	}
}

func TestCommandBringsInAuthPlugins(t *testing.T) {
	if err := rest.RegisterAuthProviderPlugin("oidc", nil); err == nil {
		t.Fatal("the oidc plugin was not registered")
	}
}

func TestHelpShowsNoTestOrLibraryFlag(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		for _, stray := range []string{"test.", "logtostderr", "vmodule", "log_dir", "log-flush", "zap-", "rapid."} {
			if strings.Contains(cmd.UsageString(), "--"+stray) {
				t.Errorf("%s shows --%s", cmd.CommandPath(), stray)
			}
		}
		for _, child := range cmd.Commands() {
			check(child)
		}
	}
	check(NewCommand(Streams{}))
}
