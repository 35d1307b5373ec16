//go:build linux

// Command lab works a lab by hand.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/pando-k8s/pando/test/lab"
	"github.com/pando-k8s/pando/test/lab/parts"
)

const usage = `usage: lab [-dir DIR] [-kind KIND] [-version VERSION] VERB

DIR defaults to .lab. KIND is for up: namespaces, the default, or apparmor or selinux for hosts with their own kernel.
VERSION is a Kubernetes minor such as v1.36, and defaults to the newest.

  up COUNT             boot hosts 1 to COUNT, and write DIR/cluster.yaml and a bundle for them
  down                 remove the hosts and DIR/cluster.yaml
  bundles [VERSION]... write DIR/VERSION.tar, by default for every version
  programs             print the folder that holds the programs of Kubernetes
  run CMD...           run a command on the lab's network
  ssh N [CMD...]       log in to host N
  stop|start|wipe N    pull the power, boot, or reinstall
  cut|reconnect N      take a host off the network, or put it back

example: lab run bin/pando cluster status -f .lab/cluster.yaml --ssh-key .lab/id_ed25519 --known-hosts .lab/known_hosts`

type options struct{ dir, kind, version string }

func main() {
	var o options
	flag.StringVar(&o.dir, "dir", ".lab", "")
	flag.StringVar(&o.kind, "kind", "", "")
	flag.StringVar(&o.version, "version", "", "")
	flag.Usage = func() { fmt.Fprintln(os.Stderr, usage) }
	flag.Parse()
	if err := run(context.Background(), o, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, args []string) error {
	if len(args) == 0 {
		return errors.New(usage)
	}
	version, err := parts.Resolve(cmp.Or(o.version, parts.Newest))
	if err != nil {
		return err
	}
	if args[0] == "programs" {
		programs, err := parts.Kubernetes(ctx, version)
		if err == nil {
			fmt.Println(programs)
		}
		return err
	}
	l, err := lab.Open(o.dir)
	if err != nil {
		return err
	}
	l.Kind = cmp.Or(lab.Kind(o.kind), l.Kind)
	verb, args := args[0], args[1:]
	switch {
	case verb == "down":
		return errors.Join(l.Down(), os.RemoveAll(specFile(l)))
	case verb == "bundles" && len(args) == 0:
		return writeBundles(ctx, l.Dir, parts.Versions()...)
	case verb == "bundles":
		return writeBundles(ctx, l.Dir, args...)
	case len(args) == 0:
		return errors.New(usage)
	case verb == "run":
		return become(l.Command(ctx, args[0], args[1:]...))
	}
	n, err := strconv.Atoi(args[0])
	if err != nil || n < 1 || n > lab.MaxHosts {
		return fmt.Errorf("%q is not a number from 1 to %d", args[0], lab.MaxHosts)
	}
	h := l.Host(n)
	act, known := map[string]func() error{
		"up":   func() error { return up(ctx, l, o.dir, version, n) },
		"ssh":  func() error { return become(h.SSH(ctx, args[1:]...)) },
		"stop": h.Stop, "start": h.Start, "wipe": h.Wipe, "cut": h.CutOff, "reconnect": h.Reconnect,
	}[verb]
	if !known {
		return errors.New(usage)
	}
	return act()
}

func up(ctx context.Context, l *lab.Lab, dir, version string, hosts int) error {
	if err := writeBundles(ctx, l.Dir, version); err != nil {
		return err
	}
	if err := l.Up(ctx, hosts); err != nil {
		return err
	}
	controlPlanes := 1
	if hosts > 3 {
		controlPlanes = 3
	}
	// A spec that is already there may hold someone's edits.
	if _, err := os.Stat(specFile(l)); err != nil {
		spec := l.Spec(version, controlPlanes, hosts-controlPlanes)
		if err := os.WriteFile(specFile(l), []byte(spec), 0o644); err != nil {
			return err
		}
	}
	fmt.Printf(`%d hosts are up. Build a cluster on them:

  bin/lab -dir %s run bin/pando cluster apply -f %[2]s/cluster.yaml --bundle %[2]s/%s.tar \
    --ssh-key %[2]s/id_ed25519 --known-hosts %[2]s/known_hosts

Remove them with: bin/lab -dir %[2]s down
`, hosts, dir, version)
	return nil
}

func specFile(l *lab.Lab) string { return filepath.Join(l.Dir, "cluster.yaml") }

// writeBundles copies bundles from the cache, where they stay for the next time.
func writeBundles(ctx context.Context, dir string, versions ...string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, asked := range versions {
		version, err := parts.Resolve(asked)
		if err != nil {
			return err
		}
		bundle, err := parts.Bundle(ctx, version)
		if err != nil {
			return err
		}
		path := filepath.Join(dir, version+".tar")
		if err := parts.Run(ctx, "cp", "--reflink=auto", bundle, path); err != nil {
			return err
		}
		fmt.Println("wrote", path)
	}
	return nil
}

// become replaces this process, so that signals, the terminal and the exit code are cmd's own.
func become(cmd *exec.Cmd) error {
	if cmd.Err != nil {
		return cmd.Err
	}
	return syscall.Exec(cmd.Path, cmd.Args, os.Environ())
}
