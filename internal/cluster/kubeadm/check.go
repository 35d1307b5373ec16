package kubeadm

import (
	"encoding/json"
	"errors"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	kjson "sigs.k8s.io/json"

	"github.com/pando-k8s/pando/internal/cluster/validate"
)

// decode reads raw strictly into its upstream type, and returns it as written, with its apiVersion and kind.
func decode(
	at validate.Path, raw *runtime.RawExtension, apiVersion, kind string, into any, errs *validate.Errors,
) document {
	doc := document{}
	if raw != nil && len(raw.Raw) > 0 && string(raw.Raw) != "null" {
		if err := json.Unmarshal(raw.Raw, &doc); err != nil {
			errs.Add(at, "must be a map")
		} else {
			decodeFields(at, doc, kind, into, errs)
		}
	}
	for _, field := range []arg{{"apiVersion", apiVersion}, {"kind", kind}} {
		written := string(doc[field.Name])
		if doc.set(field.Name, field.Value); written != "" && written != string(doc[field.Name]) {
			errs.Add(at.To(field.Name), "must be %s", field.Value)
		}
	}
	return doc
}

// decodeFields takes one field at a time, so that a bad value hides no other error, and has a path.
func decodeFields(at validate.Path, doc document, kind string, into any, errs *validate.Errors) {
	first := len(*errs)
	for field, value := range doc {
		unknown, err := kjson.UnmarshalStrict(mustJSON(document{field: value}), into)
		var mismatch *json.UnmarshalTypeError
		switch {
		case errors.As(err, &mismatch):
			errs.Add(at.To(splitPath(mismatch.Field)...), "must be %s, not %s", describe(mismatch.Type), mismatch.Value)
		case err != nil:
			errs.Add(at.To(field), "%v", err)
		}
		for _, err := range unknown {
			var fieldErr kjson.FieldError
			if errors.As(err, &fieldErr) {
				errs.Add(at.To(splitPath(fieldErr.FieldPath())...), "%s has no such field", kind)
			}
		}
	}
	slices.SortFunc((*errs)[first:], func(a, b validate.Error) int { return slices.Compare(a.Path, b.Path) })
}

// splitPath splits "a.b[0].c", and drops the names of embedded types, which the decoder puts in.
func splitPath(path string) []string {
	keys := strings.FieldsFunc(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
	return slices.DeleteFunc(keys, func(key string) bool {
		return key == "component" || key == "image" || key == "TypeMeta" || key == "ExternalEtcd"
	})
}

func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[[]arg]():
		return "a list of {name, value}"
	case kind == reflect.Slice:
		return "a list"
	case kind == reflect.Struct || kind == reflect.Map:
		return "a map"
	case kind == reflect.String:
		return "a string (quote it)"
	case kind == reflect.Bool:
		return "true or false"
	}
	return "a number"
}

// enforce sets a field that Pando controls, and reports any other value in it.
func enforce(errs *validate.Errors, at validate.Path, field *string, value, remedy string) {
	if *field != "" && *field != value {
		errs.Add(at, "cannot be %q: %s", *field, remedy)
	}
	*field = value
}

func checkCluster(at validate.Path, cc *clusterConfiguration, errs *validate.Errors) {
	for i, name := range cc.APIServer.CertSANs {
		if _, ok := certificateName(name); !ok {
			errs.Add(at.To("apiServer", "certSANs").Index(i), "%q is not an IP address or a DNS name", name)
		}
	}
	checkArgs(at.To("apiServer"), cc.APIServer.ExtraArgs, errs, "secure-port", "advertise-address",
		"service-cluster-ip-range")
	checkArgs(at.To("controllerManager"), cc.ControllerManager.ExtraArgs, errs, "cluster-cidr", "secure-port")
	checkArgs(at.To("scheduler"), cc.Scheduler.ExtraArgs, errs, "secure-port")
	if local := cc.Etcd.Local; local != nil {
		checkArgs(at.To("etcd", "local"), local.ExtraArgs, errs,
			"name", "data-dir", "initial-cluster", "initial-advertise-peer-urls", "advertise-client-urls",
			"listen-client-urls", "listen-peer-urls")
	}
	if cc.Etcd.External != nil {
		errs.ExternalEtcd(at.To("etcd", "external"), &cc.Etcd.External.ExternalEtcd)
	}
	if domain := cc.Networking.DNSDomain; domain != "" && len(validation.IsDNS1123Subdomain(domain)) > 0 {
		errs.Add(at.To("networking", "dnsDomain"), "%q is not a DNS name", domain)
	}
}

func checkArgs(at validate.Path, args []arg, errs *validate.Errors, reserved ...string) {
	for i, a := range args {
		switch at := at.To("extraArgs").Index(i).To("name"); {
		case a.Name == "" || strings.HasPrefix(a.Name, "-"):
			errs.Add(at, "needs a flag's name, without dashes in front")
		case slices.Contains(reserved, a.Name):
			errs.Add(at, "Pando sets %s itself", a.Name)
		}
	}
}

// certificateName returns name as a certificate spells it, if one can hold it.
func certificateName(name string) (string, bool) {
	if ip, err := netip.ParseAddr(name); err == nil {
		return ip.Unmap().String(), true
	}
	name = strings.ToLower(strings.TrimSuffix(name, "."))
	return name, len(validation.IsDNS1123Subdomain(strings.TrimPrefix(name, "*."))) == 0
}

// mustJSON encodes this package's own values, which cannot fail.
func mustJSON(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
