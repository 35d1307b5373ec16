// Package fleet_test drives the operator's controllers for Clusters and Addons against real control planes.
package fleet_test

import (
	"testing"

	"github.com/pando-k8s/pando/internal/sandbox"
	"github.com/pando-k8s/pando/internal/testing/fakehosts"
	"github.com/pando-k8s/pando/internal/testing/operatortest"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

func TestMain(m *testing.M) {
	fakehosts.RunOperatorIfAsked()
	operatortest.Main(m)
}

func withoutControllers(o *sandbox.Options) { o.ControllerManager = "" }

// TestFleet has one sandbox both as the hub of the Clusters and as a member of the Addons' fleet.
func TestFleet(t *testing.T) {
	shared := sandboxtest.StartWith(t, withoutControllers)
	t.Run("Addons", func(t *testing.T) { t.Parallel(); testAddons(t, shared) })
	t.Run("Clusters", func(t *testing.T) { t.Parallel(); testClusters(t, shared) })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
