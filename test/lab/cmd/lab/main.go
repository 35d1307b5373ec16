//go:build linux

// Command lab works a lab by hand.
package main

import (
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

const usage = `usage: lab [-dir DIR] VERB      (DIR defaults to .lab)

  up COUNT             boot hosts 1 to COUNT, and write DIR/cluster.yaml for them
  down                 remove the hosts and DIR/cluster.yaml
  bundles [VERSION]... write DIR/VERSION.tar
  run CMD...           run a command on the lab's network
  ssh N [CMD...]       log in to host N
  stop|start|wipe N    pull the power, boot, or reinstall
  cut|reconnect N      take a host off the network, or put it back

example: lab run bin/pando cluster status -f .lab/cluster.yaml --ssh-key .lab/id_ed25519 --known-hosts .lab/known_hosts`

func main() {
	dir := flag.String("dir", ".lab", "")
	flag.Usage = func() { fmt.Fprintln(os.Stderr, usage) }
	flag.Parse()
	if err := run(context.Background(), *dir, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, dir string, args []string) error {
	if len(args) == 0 {
		return errors.New(usage)
	}
	l, err := lab.Open(dir)
	if err != nil {
		return err
	}
	verb, args := args[0], args[1:]
	switch {
	case verb == "down":
		return errors.Join(l.Down(), os.RemoveAll(specFile(l)))
	case verb == "bundles":
		return bundles(ctx, l.Dir, args)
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
		"up": func() error { return up(ctx, l, dir, n) },
		"ssh": func() error {
			options := []string{"-F", "none", "-i", l.KeyFile, "-o", fmt.Sprintf("UserKnownHostsFile=%q", l.KnownHostsFile), "root@" + h.Address}
			return become(l.Command(ctx, "ssh", append(options, args[1:]...)...))
		},
		"stop": h.Stop, "start": h.Start, "wipe": h.Wipe, "cut": h.CutOff, "reconnect": h.Reconnect,
	}[verb]
	if !known {
		return errors.New(usage)
	}
	return act()
}

func up(ctx context.Context, l *lab.Lab, dir string, hosts int) error {
	if err := l.Up(ctx, hosts); err != nil {
		return err
	}
	controlPlanes := 1
	if hosts > 3 {
		controlPlanes = 3
	}
	// A spec that is already there may hold someone's edits.
	if _, err := os.Stat(specFile(l)); err != nil {
		if err := os.WriteFile(specFile(l), []byte(l.Spec(parts.Current, controlPlanes, hosts-controlPlanes)), 0o644); err != nil {
			return err
		}
	}
	fmt.Printf(`%d hosts are up. Build a cluster on them:

  bin/lab -dir %s run bin/pando cluster apply -f %[2]s/cluster.yaml --bundle %[2]s/%s.tar \
    --ssh-key %[2]s/id_ed25519 --known-hosts %[2]s/known_hosts

Remove them with: bin/lab -dir %[2]s down
`, hosts, dir, parts.Current)
	return nil
}

func specFile(l *lab.Lab) string { return filepath.Join(l.Dir, "cluster.yaml") }

func bundles(ctx context.Context, dir string, versions []string) error {
	if len(versions) == 0 {
		versions = parts.Versions()
	}
	pando, err := parts.Pando(ctx)
	if err != nil {
		return err
	}
	for _, asked := range versions {
		version, err := parts.Resolve(asked)
		if err != nil {
			return err
		}
		from, err := parts.Folder(ctx, version)
		if err != nil {
			return err
		}
		path := filepath.Join(dir, version+".tar")
		if err := parts.Run(ctx, pando, "bundle", "build", "--version", version, "--from", from, "-o", path); err != nil {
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
