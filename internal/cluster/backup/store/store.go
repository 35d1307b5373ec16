// Package store keeps the backups of one cluster in a folder or an S3 bucket, and prunes old ones.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Store is one folder.
type Store interface {
	// Put stores what write writes, whole or not at all.
	Put(ctx context.Context, name string, write func(io.Writer) error) error
	List(ctx context.Context) ([]string, error)
	Delete(ctx context.Context, name string) error
	// Location says where a person finds the file.
	Location(name string) string
}

// Name returns the file name of a backup. It holds the start of the fingerprint of the cluster's CA,
// so that a new cluster under an old name does not prune the backups of the old one.
func Name(taken time.Time, ca string) string {
	return fmt.Sprintf("%s-%.12s.backup", taken.UTC().Format("20060102T150405Z"), strings.TrimPrefix(ca, "sha256:"))
}

var namePattern = regexp.MustCompile(`^\d{8}T\d{6}Z-([0-9a-f]+)\.backup$`)

// Prune deletes the oldest backups of the same cluster as latest, until keep are left. It never deletes latest.
func Prune(ctx context.Context, s Store, latest string, keep int) error {
	names, err := s.List(ctx)
	if err != nil {
		return err
	}
	var failures []error
	for _, name := range expired(names, latest, keep) {
		failures = append(failures, s.Delete(ctx, name))
	}
	return errors.Join(failures...)
}

func expired(names []string, latest string, keep int) []string {
	ours := namePattern.FindStringSubmatch(latest)
	others := slices.DeleteFunc(slices.Sorted(slices.Values(names)), func(name string) bool {
		match := namePattern.FindStringSubmatch(name)
		return name == latest || match == nil || ours == nil || match[1] != ours[1]
	})
	return others[:max(0, len(others)-max(0, keep-1))]
}
