//go:build linux

package lab

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/pando-k8s/pando/test/lab/parts"
)

// VersionVariable names the environment variable that picks the Kubernetes version of the scenarios.
const VersionVariable = "PANDO_LAB_VERSION"

// Version returns the Kubernetes version that VersionVariable names, such as v1.36, or else the newest.
func Version(t testing.TB) string {
	t.Helper()
	version, err := parts.Resolve(cmp.Or(os.Getenv(VersionVariable), parts.Newest))
	require(t, err)
	return version
}

// Start boots a lab of n namespace hosts, which is removed as New says.
func Start(t testing.TB, n int) *Lab {
	t.Helper()
	l := New(t, Namespaces)
	require(t, l.Up(t.Context(), n))
	return l
}

// New returns a lab that is not up yet, and removes it when the test ends. Should the test's process
// be killed, the hosts die with it and the next New clears away the rest.
func New(t testing.TB, kind Kind) *Lab {
	t.Helper()
	dir, owner, err := claimDir()
	require(t, err)
	t.Cleanup(func() {
		if err := errors.Join(discard(dir), owner.Close()); err != nil {
			t.Error(err)
		}
	})
	l, err := Open(dir)
	require(t, err)
	l.Kind, l.tethered = kind, true
	return l
}

// claimDir returns a new folder for a lab, locked for as long as owner is open, and removes those of dead owners.
func claimDir() (dir string, owner *os.File, err error) {
	cache, err := parts.CacheDir()
	if err != nil {
		return "", nil, err
	}
	turn, err := parts.Lock(filepath.Join(cache, ".labs.lock"), true)
	if err != nil {
		return "", nil, err
	}
	defer turn.Close()
	others, _ := filepath.Glob(filepath.Join(cache, "running-*"))
	for _, other := range others {
		if orphan, err := parts.Lock(filepath.Join(other, "owner"), false); err == nil {
			if err := errors.Join(discard(other), orphan.Close()); err != nil {
				return "", nil, err
			}
		}
	}
	if dir, err = os.MkdirTemp(cache, "running-"); err != nil {
		return "", nil, err
	}
	owner, err = parts.Lock(filepath.Join(dir, "owner"), false)
	return dir, owner, err
}

func discard(dir string) error {
	if l, err := Open(dir); err == nil {
		if err := l.Down(); err != nil {
			return err
		}
	}
	return os.RemoveAll(dir)
}

// Bundle returns the path of the lab's bundle of a Kubernetes version.
func Bundle(t testing.TB, version string) string {
	t.Helper()
	path, err := parts.Bundle(t.Context(), version)
	require(t, err)
	return path
}

// Pando returns the path of the command, built from this checkout.
func Pando(t testing.TB) string {
	t.Helper()
	path, err := parts.Pando(t.Context())
	require(t, err)
	return path
}

// Kubectl returns the path of a Kubernetes version's kubectl.
func Kubectl(t testing.TB, version string) string {
	t.Helper()
	dir, err := parts.Kubernetes(t.Context(), version)
	require(t, err)
	return filepath.Join(dir, "kubectl")
}

func require(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
