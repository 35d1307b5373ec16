package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"time"

	"github.com/spf13/cobra"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/converge"
	"github.com/pando-k8s/pando/internal/cluster/resolve"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

func clusterCommands(a *app) []*cobra.Command {
	return []*cobra.Command{newParentCommand("cluster", "Build and run Kubernetes clusters on hosts reached over SSH",
		`  pando cluster plan -f cluster.yaml
  pando cluster apply -f cluster.yaml
  pando cluster kubeconfig -f cluster.yaml --merge`,
		newClusterValidateCommand(a), newClusterPlanCommand(a), newClusterApplyCommand(a), newClusterStatusCommand(a),
		newClusterKubeconfigCommand(a), newClusterDeleteCommand(a), newClusterImportCommand(a),
		newClusterRenewCertsCommand(a), newClusterBackupCommand(a), newClusterRestoreCommand(a),
		newClusterRebootCommand(a), newClusterRotateCommand(a), newClusterSupportBundleCommand(a), newClusterExportCommand(a),
	)}
}

// clusterFlags are what every cluster command takes, so that one set of flags serves them all.
type clusterFlags struct {
	clusterFiles
	bundle        string
	mirrors       []string
	keys          []string
	knownHosts    string
	acceptNewKeys bool
	yes           bool
	adopt         bool
	timeout       time.Duration
	sshTimeout    time.Duration
	plan          planFlags
	// These are set by the command.
	usesBundle, mayAdopt, deletes, reboots bool
	rotates                                cluster.RotationKind
	// request, if set, asks apply for a renewal, a reboot, a rotation or a restore.
	request func(context.Context, *converge.Connection, converge.Progress) (converge.Request, error)
}

func (f *clusterFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.addFileFlags(flags)
	flags.StringVar(&f.bundle, "bundle", "",
		"the bundle of programs and images (default: download one into the cache when a host needs it)")
	flags.StringArrayVar(&f.keys, "ssh-key", nil, "a private key to log in with, beside those of the agent and ~/.ssh")
	flags.StringVar(&f.knownHosts, "known-hosts", "", "the file of trusted host keys (default ~/.ssh/known_hosts)")
	flags.BoolVar(&f.acceptNewKeys, "accept-new-host-keys", false, "trust and record the keys of hosts not seen before")
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask before destroying anything")
	flags.DurationVar(&f.timeout, "timeout", 5*time.Minute,
		"how long to wait for any one thing, such as a drain, a Node, or kubeadm for an API server")
	flags.DurationVar(&f.sshTimeout, "ssh-timeout", 15*time.Second,
		"how long a host has to answer before it counts as unreachable")
	cmd.Args = cobra.NoArgs
	flags.StringArrayVar(&f.mirrors, "mirror", nil,
		"SITE=URL: without --bundle, use URL for dl.k8s.io, github.com or a registry")
	flags.BoolVar(&f.adopt, "adopt", false, "take over hosts that plain kubeadm has made nodes")
	flags.Lookup("adopt").Hidden = !f.mayAdopt
	if !f.usesBundle {
		flags.Lookup("bundle").Hidden, flags.Lookup("mirror").Hidden = true, true
	}
}

// withConnection reads the Cluster, logs in to its hosts and calls use.
func (f *clusterFlags) withConnection(
	ctx context.Context, a *app, use func(*converge.Connection, *clusterProgress) error,
) error {
	if f.timeout <= 0 || f.sshTimeout <= 0 {
		return errors.New("--timeout and --ssh-timeout must be positive")
	}
	input, given, err := f.read(ctx, a)
	if err != nil {
		return err
	}
	resolved, err := input.Resolve(resolve.Cluster)
	if err != nil {
		return err
	}
	progress := newClusterProgress(a.ErrOut)
	defer progress.Stop()
	source := bundle.Source{
		CacheDir: bundleCacheDir(), Remedy: remedyFor, OnProgress: showBundleProgress(progress.Progress),
	}
	options := converge.Options{Timeout: f.timeout, Source: source}
	options.Operation = cluster.Operation{Delete: f.deletes, Adopt: f.adopt && f.mayAdopt}
	if options.Source.Mirrors, err = parseMirrors(f.mirrors); err != nil {
		return err
	}
	if options.Fetcher, err = clusterFetcher(input.File.Name, resolved.Declared, given); err != nil {
		return err
	}
	if f.usesBundle && f.bundle != "" {
		if options.Bundle, err = bundle.Open(f.bundle); err != nil {
			return err
		}
		defer options.Bundle.Close()
	}
	if options.Dialer, err = ssh.NewDialer(f.sshOptions(ctx, a)); err != nil {
		return err
	}
	defer options.Dialer.Close()
	conn, err := converge.Connect(ctx, resolved, options)
	if err != nil {
		return err
	}
	defer conn.Close()
	err = use(conn, progress)
	if remedy := clusterRemedy(err, progress.failed); remedy != "" {
		return fmt.Errorf("%w%s", err, remedy)
	}
	return err
}

// clusterRemedy returns what the command appends to an error of package converge, or "".
func clusterRemedy(err error, stepFailed bool) string {
	switch {
	case err == nil, errors.Is(err, converge.ErrBadUpdate):
		return ""
	case errors.Is(err, converge.ErrNotCreated):
		return "; make it with `pando cluster apply`"
	case errors.Is(err, converge.ErrBuildBundle):
		return "\nwithout internet, pass a bundle with --bundle"
	case errors.Is(err, converge.ErrNotReviewed):
		return "\nsave a new plan with --save-plan, and review it"
	case errors.Is(err, converge.ErrNotInPlan):
		return "\nrun the command again to see the new plan"
	case stepFailed:
		return "\nfix the error above, and run the same command again to finish"
	}
	return ""
}

func (f *clusterFlags) sshOptions(ctx context.Context, a *app) ssh.Options {
	options := ssh.Options{
		ConnectTimeout: f.sshTimeout,
		Remedy:         remedyFor,
		KeyFiles:       f.keys, KnownHostsFile: f.knownHosts, AcceptNewHostKeys: f.acceptNewKeys,
		AgentSocket: os.Getenv("SSH_AUTH_SOCK"),
	}
	options.Home, _ = os.UserHomeDir() // without a home there is no ~/.ssh to read
	if in, ok := terminalInput(a.In); ok {
		options.Ask = func(prompt string) ([]byte, error) { return askSecret(ctx, in, a.ErrOut, prompt) }
	}
	return options
}

// localUser names whoever runs the command, as user@machine.
func localUser() string {
	name := "unknown"
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	machine, _ := os.Hostname()
	return name + "@" + machine
}
