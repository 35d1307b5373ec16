package write

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/pando-k8s/pando/apply/internal/defaults"
	"github.com/pando-k8s/pando/apply/internal/fieldset"
	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/servererr"
	"github.com/pando-k8s/pando/kube"
)

// exclusiveValue is something that only one object of a kind can have.
type exclusiveValue struct {
	what   string
	fields fieldset.Set
}

func (v exclusiveValue) clashes(other exclusiveValue) bool { return v.what == other.what }

func exclusiveValues(obj *meta.Object) (values []exclusiveValue) {
	if meta.KindOf(obj) != meta.KindService {
		return nil
	}
	spec := jsontree.Map(obj.Object, "spec")
	for _, address := range append([]any{spec["clusterIP"]}, jsontree.List(spec, "clusterIPs")...) {
		if jsontree.Text(address) != "" && address != defaults.Headless {
			values = append(values, exclusiveValue{"the address " + jsontree.Text(address),
				fieldset.Of("clusterIP").Union(fieldset.Of("clusterIPs")).Under("spec")})
		}
	}
	addPort := func(port any, fields fieldset.Set) {
		if port != nil {
			values = append(values, exclusiveValue{fmt.Sprint("the node port ", port), fields})
		}
	}
	addPort(spec["healthCheckNodePort"], fieldset.Of("spec", "healthCheckNodePort"))
	for _, port := range jsontree.Maps(spec, "ports") {
		key := map[string]any{"port": port["port"], "protocol": fieldset.KeyField(port, "protocol")}
		name := fieldset.ElementName("k:", key)
		addPort(port["nodePort"], fieldset.Set{name: fieldset.Of("nodePort")}.Under("spec", "ports"))
	}
	return values
}

// changesAddress reports whether a Service's manifest asks for another address than it has.
func changesAddress(live, body *meta.Object) bool {
	have, want := jsontree.Text(live.Object, "spec", "clusterIP"), jsontree.Text(body.Object, "spec", "clusterIP")
	return meta.KindOf(live) == meta.KindService && have != "" && want != "" && have != want
}

// withoutValuesTakenBy returns a new Service without the address and the ports that the old one has.
func withoutValuesTakenBy(body, old *meta.Object) *meta.Object {
	taken := exclusiveValues(old)
	for _, value := range exclusiveValues(body) {
		if slices.ContainsFunc(taken, value.clashes) {
			body = fieldset.Without(body, value.fields)
		}
	}
	return body
}

// checkAddress refuses a Service's address that is taken, which a dry run does not check.
func (w *Writer) checkAddress(ctx context.Context, service *meta.Object) error {
	address, _ := netip.ParseAddr(jsontree.Text(service.Object, "spec", "clusterIP"))
	if meta.KindOf(service) != meta.KindService || !address.IsValid() {
		return nil
	}
	addresses := kube.Resource{Group: "networking.k8s.io", Version: "v1", Kind: "IPAddress", Plural: "ipaddresses"}
	// Not every server has this resource, and not every user may read it.
	record, _ := w.Reader.Get(ctx, kube.Ref{Resource: addresses, Name: address.String()})
	if record == nil {
		return nil
	}
	holder := jsontree.Map(record.Object, "spec", "parentRef")
	return fmt.Errorf("spec.clusterIP: %s %w to Service %s/%s; choose another address",
		address, servererr.ErrAllocated, jsontree.Text(holder, "namespace"), jsontree.Text(holder, "name"))
}

// HasExclusiveValues reports whether an object asks for an address or a port that only one object can have.
func HasExclusiveValues(obj *meta.Object) bool { return len(exclusiveValues(obj)) > 0 }

// SharedExclusiveValue names an address or a port that both objects ask for, or returns "".
func SharedExclusiveValue(old, wanted *meta.Object) string {
	taken := exclusiveValues(old)
	for _, value := range exclusiveValues(wanted) {
		if slices.ContainsFunc(taken, value.clashes) {
			return value.what
		}
	}
	return ""
}
