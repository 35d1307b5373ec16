// Package fleet_test drives the operator's controllers for Clusters and Addons against real control planes.
package fleet_test

import (
	"testing"

	"github.com/pando-k8s/pando/internal/testing/fakehosts"
	"github.com/pando-k8s/pando/internal/testing/operatortest"
)

func TestMain(m *testing.M) {
	fakehosts.RunOperatorIfAsked()
	operatortest.Main(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
