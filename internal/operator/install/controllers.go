package install

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The controllers that exist.
const (
	Tenants  = "tenants"
	Clusters = "clusters"
	Addons   = "addons"
)

// Controllers is a choice of controllers.
type Controllers []string

// AllControllers returns every controller that exists.
func AllControllers() Controllers { return Controllers{Tenants, Clusters, Addons} }

// Has reports whether a controller is chosen.
func (c Controllers) Has(name string) bool { return slices.Contains(c, name) }

func (c Controllers) String() string { return strings.Join(c, ",") }

// Check says what is wrong with the choice.
func (c Controllers) Check() error {
	if len(c) == 0 {
		return fmt.Errorf("--controllers is empty; choose from %s", AllControllers())
	}
	for _, name := range c {
		if !AllControllers().Has(name) {
			return fmt.Errorf("--controllers: there is no controller %q; choose from %s", name, AllControllers())
		}
	}
	return nil
}

const controllersFlag = "--controllers="

// checkNoneDropped keeps an install from leaving webhooks and finalizers behind that nothing serves.
func checkNoneDropped(running corev1.Container, controllers Controllers) error {
	dropped := func(name string) bool { return !controllers.Has(name) }
	for _, arg := range running.Args {
		list, ok := strings.CutPrefix(arg, controllersFlag)
		if ok && slices.ContainsFunc(strings.Split(list, ","), dropped) {
			return fmt.Errorf("the operator runs with %s; "+
				"give those again, or run 'pando uninstall' first to drop one", arg)
		}
	}
	return nil
}
