//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pando-k8s/pando/test/lab/parts"
)

// LoadSaved gives hosts 1 to n of a new lab the disks that prepare left, from which Up then boots them as after a
// power cut. The disks are kept in the cache, so prepare runs, on this lab's hosts, only if nobody has run it for
// this recipe. The recipe must hold all that decides what prepare does. If prepare fails its test, nothing is kept.
func (l *Lab) LoadSaved(ctx context.Context, n int, recipe []string, prepare func()) error {
	machine := l.Kind.machine()
	base, err := machine.rootFS(ctx)
	if err != nil {
		return err
	}
	// Disks are large, and most recipes name one build of the command.
	parts.DropUnused("saved-*", 3*time.Hour)
	// With the month in the recipe, no certificate on the disks is near its end.
	recipe = append([]string{base, machine.bootScript(), time.Now().Format("2006-01")}, recipe...)
	prepared := false
	saved, err := parts.Cached(fmt.Sprintf("saved-%s-%d", l.Kind, n), recipe, func(dir string) error {
		if err := l.Up(ctx, n); err != nil {
			return err
		}
		prepare()
		prepared = true
		return l.save(ctx, n, dir)
	})
	if err != nil || prepared {
		return err
	}
	return copyInto(ctx, l.Dir, saved+"/.")
}

// save stops the hosts, and copies their disks and the lab's keys to dir.
func (l *Lab) save(ctx context.Context, n int, dir string) error {
	var group errgroup.Group
	sources := l.keyFiles()
	for i := range n {
		h := l.Host(i + 1)
		sources = append(sources, h.dir)
		group.Go(func() error {
			if l.Kind != Namespaces {
				if _, err := h.Run("sync"); err != nil {
					return err
				}
			}
			if err := h.Stop(); err != nil {
				return err
			}
			// A lab that loads the disks must not take these for its own process and cgroups.
			return errors.Join(os.Remove(h.path("pid")), os.Remove(h.path("cgroups")))
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return copyInto(ctx, dir, sources...)
}

func copyInto(ctx context.Context, dir string, sources ...string) error {
	options := []string{"--archive", "--reflink=auto", "--target-directory", dir}
	return parts.Run(ctx, "cp", append(options, sources...)...)
}
