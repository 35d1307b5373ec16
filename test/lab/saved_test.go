//go:build e2e && linux

package lab

import (
	"testing"
)

func TestSavedHostsArePreparedOnceAndCopied(t *testing.T) {
	recipe, prepared := []string{t.TempDir()}, 0
	load := func(recipe ...string) *Lab {
		l := New(t, Namespaces)
		require(t, l.LoadSaved(t.Context(), 1, recipe, func() {
			prepared++
			mustLogin(t, l, "root@h1", "echo saved | tee /etc/mark >/var/mark; rm /etc/issue", "")
		}))
		require(t, l.Up(t.Context(), 1))
		mustLogin(t, l, "root@h1", "cat /etc/mark /var/mark; ! test -e /etc/issue", "saved\nsaved")
		mustLogin(t, l, "root@h1", "echo used | tee /etc/mark >/var/mark", "")
		return l
	}
	first := load(recipe...)
	require(t, load(recipe...).Down())
	load(recipe...)
	mustLogin(t, first, "root@h1", "cat /etc/mark /var/mark", "used\nused")
	if prepared != 1 {
		t.Errorf("one recipe was prepared %d times", prepared)
	}
	if load(append(recipe, "another")...); prepared != 2 {
		t.Error("another recipe got the same disks")
	}
}
