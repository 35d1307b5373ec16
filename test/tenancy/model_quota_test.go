package tenancy_test

import (
	"fmt"
	"strconv"
)

// used returns how many Services there are in a namespace and below it.
func (m *model) used(top string) (sum int) {
	for ns, names := range m.services {
		if m.isBelow(ns, top) {
			sum += len(names)
		}
	}
	return sum
}

// full reports whether any quota over ns has no room for another Service.
func (m *model) full(ns string) bool {
	for top, limit := range m.quotas {
		if m.isBelow(ns, top) && m.used(top) >= limit {
			return true
		}
	}
	return false
}

// limit sets, changes or removes the quota of a namespace.
func (w *walk) limit(ns string, services int) {
	w.t.Log("limit", ns, "to", services)
	w.revive()
	quota := subtreeQuota(ns, strconv.Itoa(services))
	switch _, has := w.quotas[ns]; {
	case has && services == 0:
		w.admin.delete(quota)
		delete(w.quotas, ns)
		return
	case has:
		w.admin.patch(quota, fmt.Sprintf(`{"spec":{"hard":{"services":"%d"}}}`, services))
	default:
		w.admin.create(quota)
	}
	w.quotas[ns] = services
}

// consume tries to create a Service, and checks that it is refused exactly when the model has no room.
func (w *walk) consume(ns string) {
	w.settle() // what was deleted or moved away is free a moment later
	name, full := w.fresh(), w.full(ns)
	w.t.Log("create the Service", name, "in", ns, "which is full:", full)
	if err := w.admin.tryCreate(headlessService(ns, name)); full {
		refused(w.t, err, "exceeded quota")
		w.refusals++
	} else {
		must(w.t, err)
		w.services[ns] = append(w.services[ns], name)
	}
}

// release deletes the Services of a namespace.
func (w *walk) release(ns string) {
	for _, name := range w.services[ns] {
		w.t.Log("delete the Service", name, "in", ns)
		w.admin.delete(headlessService(ns, name))
	}
	delete(w.services, ns)
}
