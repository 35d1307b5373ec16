package fakehosts

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pando-k8s/pando/internal/operator"
	"github.com/pando-k8s/pando/internal/operator/install"
)

// Flag is what to add to the flags of operatortest.New, followed by a Fleet.
const Flag = "--simulate"

// RunOperatorIfAsked does not return in a test binary that was started with Flag: that runs the
// operator over the fleet, until its standard input ends. Call it first in TestMain.
func RunOperatorIfAsked() {
	if !slices.Contains(os.Args, Flag) {
		return
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	if err := runOperator(os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func runOperator(args []string) error {
	opts := operator.Options{CertLifetime: 24 * time.Hour}
	flags := flag.NewFlagSet("operator", flag.ExitOnError)
	fleet, kubeconfig := flags.String(Flag[2:], "", ""), flags.String("kubeconfig", "", "")
	controllers := flags.String("controllers", install.Clusters, "")
	flags.String("log-level", "", "")
	flags.StringVar(&opts.WebhookAddr, "webhook-addr", "", "")
	flags.StringVar(&opts.MetricsAddr, "metrics-addr", "", "")
	flags.StringVar(&opts.ProbeAddr, "health-probe-addr", "", "")
	flags.StringVar(&opts.Clusters.BackupDir, "backup-dir", "", "")
	if err := flags.Parse(args); err != nil {
		return err
	}
	opts.Controllers, opts.Clusters.Connect = strings.Split(*controllers, ","), Fleet(*fleet).connect
	cfg, err := clientcmd.BuildConfigFromFlags("", *kubeconfig)
	if err != nil {
		return err
	}
	log := logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil))
	runtimelog.SetLogger(log)
	klog.SetLogger(log)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	return operator.Run(ctx, cfg, log, opts)
}
