// Package tenancy_test drives the operator and its commands against a real control plane.
package tenancy_test

import (
	"testing"

	"github.com/pando-k8s/pando/internal/testing/operatortest"
)

func TestMain(m *testing.M) { operatortest.Main(m) }
