package tenancy

import (
	"errors"
	"fmt"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
	"github.com/pando-k8s/pando/manifest"
)

// Rules is a Config that has been checked. It never changes.
type Rules struct {
	Config
	roots []*regexp.Regexp // of each naming policy
	unset bool
}

// Unset reports whether the rules come from a file that sets nothing, or from none.
func (r *Rules) Unset() bool { return r.unset }

// DefaultRules returns the rules that hold without a config file.
func DefaultRules() *Rules { return &Rules{Config: Config{}.withDefaults(), unset: true} }

// ParseRules reads a config file, and reports every fault with its line.
// clusterScoped, which may be nil, says which kinds are known to live outside namespaces.
func ParseRules(file string, data []byte, clusterScoped func(schema.GroupVersionKind) bool) (*Rules, error) {
	var config Config
	if err := manifest.Decode(file, data, &config); err != nil {
		return nil, err
	}
	c := &checker{file: file, data: data}
	c.globs("labelKeys", config.LabelKeys)
	c.globs("annotationKeys", config.AnnotationKeys)
	c.globs("subNamespaceLabelKeys", config.SubNamespaceLabelKeys)
	c.globs("subNamespaceAnnotationKeys", config.SubNamespaceAnnotationKeys)
	c.globs("propagateLabelKeyExcludes", config.PropagateLabelKeyExcludes)
	c.globs("propagateAnnotationKeyExcludes", config.PropagateAnnotationKeyExcludes)
	c.globs("lockedLabelKeys", config.LockedLabelKeys)
	c.globs("downloadHosts", config.DownloadHosts)
	c.watches(config.Kinds(), clusterScoped)
	c.limit("maxDepth", config.MaxDepth)
	c.limit("maxTreeSize", config.MaxTreeSize)
	rules := &Rules{Config: config.withDefaults(), roots: c.namingPolicies(config.NamingPolicies)}
	rules.unset = reflect.ValueOf(config).IsZero()
	if len(c.faults) > 0 {
		return nil, errors.Join(c.faults...)
	}
	return rules, nil
}

type checker struct {
	file   string
	data   []byte
	faults []error
}

func (c *checker) fault(problem string, at ...string) {
	c.faults = append(c.faults, &manifest.Error{
		Position: manifest.Locate(c.file, c.data, at...),
		Err:      errors.New(strings.Join(at, ".") + " " + problem),
	})
}

func (c *checker) globs(key string, globs Globs) {
	for i, pattern := range globs {
		if _, err := path.Match(pattern, ""); err != nil {
			c.fault(fmt.Sprintf("is not a valid pattern: %q", pattern), key, strconv.Itoa(i))
		}
	}
}

func (c *checker) limit(key string, value int) {
	if value < 0 {
		c.fault("must not be negative; 0 means no limit", key)
	}
}

func (c *checker) watches(kinds []schema.GroupVersionKind, clusterScoped func(schema.GroupVersionKind) bool) {
	for i, kind := range kinds {
		var problem string
		switch {
		case kind.Kind == "" || kind.Version == "":
			problem = "needs a version and a kind"
		case strings.Contains(kind.Version+kind.Group, "/"):
			problem = "needs the group and the version apart, as in {group: apps, version: v1}"
		case len(validation.IsDNS1035Label(strings.ToLower(kind.Kind)))+len(validation.IsDNS1035Label(kind.Version)) > 0,
			kind.Group != "" && len(validation.IsDNS1123Subdomain(kind.Group)) > 0:
			problem = fmt.Sprintf("cannot be a kind of any cluster: group %q, version %q, kind %q", kind.Group, kind.Version, kind.Kind)
		case kind.Group == v2.GroupVersion.Group:
			problem = "cannot be " + kind.Kind + ": a copy would ask for a namespace that exists"
		case slices.ContainsFunc(kinds[:i], func(k schema.GroupVersionKind) bool { return k.GroupKind() == kind.GroupKind() }):
			problem = "names " + kind.Kind + " a second time"
		case clusterScoped != nil && clusterScoped(kind):
			problem = "names " + kind.Kind + ", which is not namespaced"
		default:
			continue
		}
		c.fault(problem, "watches", strconv.Itoa(i))
	}
}

func (c *checker) namingPolicies(policies []NamingPolicy) []*regexp.Regexp {
	roots := make([]*regexp.Regexp, len(policies))
	for i, policy := range policies {
		root, err := regexp.Compile(policy.Root)
		if err != nil {
			c.fault("is not valid: "+err.Error(), "namingPolicies", strconv.Itoa(i), "root")
			continue
		}
		roots[i] = root
		// Try the pattern with every capture standing for one letter.
		captures := slices.Repeat([]int{0, 1}, root.NumSubexp()+1)
		if _, err := regexp.Compile(string(root.ExpandString(nil, policy.Match, "x", captures))); err != nil {
			c.fault("is not valid: "+err.Error(), "namingPolicies", strconv.Itoa(i), "match")
		}
	}
	return roots
}

// checkName holds a name in the tree of root to every naming policy for that root.
func (r *Rules) checkName(name, root string) error {
	for i, policy := range r.NamingPolicies {
		captures := r.roots[i].FindStringSubmatchIndex(root)
		if captures == nil {
			continue
		}
		pattern := string(r.roots[i].ExpandString(nil, policy.Match, root, captures))
		matched, err := regexp.MatchString(pattern, name)
		if err != nil {
			return fmt.Errorf("the naming policy for the root %s is not valid: %w", root, err)
		}
		if !matched {
			return fmt.Errorf("%s does not match the naming policy for the root %s: %s", name, root, pattern)
		}
	}
	return nil
}
