package webhooks

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/internal/tenancy"
)

// reservations remembers the names that were just let into a tree. They may not be stored yet,
// and requests that arrive together must not all be given the last place.
type reservations struct {
	mu   sync.Mutex
	list []reservation
}

type reservation struct {
	name, parent, root string
	at                 time.Time
}

// storedWithin is ample for an admitted request to be stored, or to have failed.
const storedWithin = 10 * time.Second

func isDryRun(req admission.Request) bool { return req.DryRun != nil && *req.DryRun }

// release frees the place of a name that leaves parent.
func (a *reservations) release(req admission.Request, name, parent string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !isDryRun(req) {
		a.list = slices.DeleteFunc(a.list, func(p reservation) bool { return p.name == name && p.parent == parent })
	}
}

// checkSize holds the tree of parent to maxTreeSize. A name that is asked for counts as much as a namespace.
// The last of joining is the one that goes directly below parent.
func (v *validator) checkSize(ctx context.Context, req admission.Request, rules *tenancy.Rules, namespaces *hierarchy, parent string, joining []string) error {
	if rules.MaxTreeSize == 0 {
		return nil
	}
	started := time.Now()
	subs := &v2.SubNamespaceList{}
	if err := v.server.List(ctx, subs); err != nil {
		return fmt.Errorf("list SubNamespaces: %w", err)
	}
	if err := namespaces.loadSubNamespaces(ctx); err != nil {
		return err
	}
	root, _ := tenancy.Root(namespaces, parent)
	members := activeNames(tenancy.Descendants(namespaces, root))
	for _, sub := range subs.Items {
		if subRoot, _ := tenancy.Root(namespaces, sub.Namespace); subRoot == root && sub.DeletionTimestamp == nil {
			members = append(members, sub.Name)
		}
	}

	a := &v.reservations
	a.mu.Lock()
	defer a.mu.Unlock()
	a.list = slices.DeleteFunc(a.list, func(p reservation) bool { return started.Sub(p.at) > storedWithin })
	for _, p := range a.list {
		if p.root == root {
			members = append(members, p.name)
		}
	}
	if err := rules.CheckSize(root, members, joining); err != nil || isDryRun(req) {
		return deny(err)
	}
	a.list = append(a.list, reservation{name: joining[len(joining)-1], parent: parent, root: root, at: time.Now()})
	return nil
}

func activeNames(namespaces []*tenancy.Namespace) []string {
	var names []string
	for _, ns := range namespaces {
		if !ns.Terminating {
			names = append(names, ns.Name)
		}
	}
	return names
}
