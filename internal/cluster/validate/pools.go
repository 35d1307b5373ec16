package validate

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

var (
	sysctlPattern = regexp.MustCompile(`^[a-z][a-z0-9_]*([./][A-Za-z0-9_-]+)+$`)
	modulePattern = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]*$`)
	// requiredSysctls have the values without which pods have no network, and ipv6Sysctls those for dual stack.
	requiredSysctls = map[string]string{
		"net.ipv4.ip_forward": "1", "net.ipv4.conf.all.forwarding": "1", "net.ipv4.conf.default.forwarding": "1",
		"net.bridge.bridge-nf-call-iptables": "1",
	}
	ipv6Sysctls = map[string]string{
		"net.ipv6.conf.all.forwarding": "1", "net.ipv6.conf.default.forwarding": "1",
		"net.ipv6.conf.all.disable_ipv6": "0", "net.ipv6.conf.default.disable_ipv6": "0",
		"net.bridge.bridge-nf-call-ip6tables": "1",
	}
)

func (e *Errors) pools(at Path, spec v1alpha1.ClusterSpec) {
	names := map[string]bool{}
	for i, pool := range spec.Pools {
		at := at.To("pools").Index(i)
		if len(validation.IsDNS1123Label(pool.Name)) > 0 {
			e.Add(at.To("name"), "%q is not a name: use 1 to 63 lower-case letters, digits and '-'", pool.Name)
		}
		e.unique(names, at.To("name"), pool.Name)
		e.labelsAndTaints(at, pool.Labels, pool.Taints)
		e.files(at.To("files"), pool.Files)
		for _, key := range slices.Sorted(maps.Keys(pool.Sysctls)) {
			value := pool.Sysctls[key]
			e.sysctl(at.To("sysctls", key), key, value.String(), spec.Network.IPv6 != nil)
		}
		for j, module := range pool.KernelModules {
			if !modulePattern.MatchString(module) {
				e.Add(at.To("kernelModules").Index(j), "%q is not the name of a kernel module", module)
			}
		}
	}
	for i, host := range spec.Hosts {
		// The pool of a host that is being removed may have gone already.
		if host.Pool != "" && !names[host.Pool] && host.State != v1alpha1.StateAbsent {
			e.Add(at.To("hosts").Index(i).To("pool"), "spec.pools has no pool %q", host.Pool)
		}
	}
}

func (e *Errors) sysctl(at Path, key, value string, dualStack bool) {
	dotted := strings.ReplaceAll(key, "/", ".")
	required := requiredSysctls[dotted]
	if dualStack {
		required = cmp.Or(required, ipv6Sysctls[dotted])
	}
	switch {
	case !sysctlPattern.MatchString(key):
		e.Add(at, "%q is not a sysctl such as vm.max_map_count", key)
	case strings.TrimSpace(value) == "" ||
		strings.ContainsFunc(strings.ReplaceAll(value, "\t", " "), unicode.IsControl):
		e.Add(at, "needs a value on one line")
	case required != "" && strings.TrimSpace(value) != required:
		e.Add(at, "must be %s, since pods need it", required)
	}
}

// EachFile visits the entries of spec.files, and then those of each pool.
func EachFile(spec v1alpha1.ClusterSpec, visit func(at Path, file *v1alpha1.File, inPool bool)) {
	for i := range spec.Files {
		visit(Path{"spec", "files"}.Index(i), &spec.Files[i], false)
	}
	for i, pool := range spec.Pools {
		for j := range pool.Files {
			visit(Path{"spec", "pools"}.Index(i).To("files").Index(j), &pool.Files[j], true)
		}
	}
}
