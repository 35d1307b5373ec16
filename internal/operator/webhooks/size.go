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

// reservations has the names that were just admitted to a tree. They may not be stored yet,
// and concurrent requests must not exceed maxTreeSize together.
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

// release drops the reservation of a name that leaves parent.
func (a *reservations) release(req admission.Request, name, parent string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !isDryRun(req) {
		a.list = slices.DeleteFunc(a.list, func(r reservation) bool { return r.name == name && r.parent == parent })
	}
}

// reserve adds wanted, if check accepts the names that are already reserved in its tree.
// listed is when the caller began to list what is stored.
func (a *reservations) reserve(
	req admission.Request, wanted reservation, listed time.Time, check func(reserved []string) error,
) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.list = slices.DeleteFunc(a.list, func(r reservation) bool { return listed.Sub(r.at) > storedWithin })
	var reserved []string
	for _, r := range a.list {
		if r.root == wanted.root {
			reserved = append(reserved, r.name)
		}
	}
	if err := check(reserved); err != nil || isDryRun(req) {
		return err
	}
	wanted.at = time.Now()
	a.list = append(a.list, wanted)
	return nil
}

// checkSize enforces maxTreeSize on the tree of parent. A SubNamespace counts even before it has a namespace.
// The last of joining is the one that goes directly below parent.
func (v *validator) checkSize(
	ctx context.Context, req admission.Request, rules *tenancy.Rules, namespaces *hierarchy,
	parent string, joining []string,
) error {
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

	wanted := reservation{name: joining[len(joining)-1], parent: parent, root: root}
	return v.reservations.reserve(req, wanted, started, func(reserved []string) error {
		return deny(rules.CheckSize(root, append(members, reserved...), joining))
	})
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
