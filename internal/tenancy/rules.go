package tenancy

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
)

// Rules is a valid Config, with its defaults. It is immutable.
type Rules struct {
	Config
	roots        []*regexp.Regexp  // of each naming policy
	exceptLabels []labels.Selector // of PropagateByDefault
}

// DefaultRules returns the rules that apply without a config file.
func DefaultRules() *Rules { return &Rules{Config: Config{}.withDefaults()} }

// FieldError is an invalid value in a Config.
type FieldError struct {
	// Path has the keys and list indexes that lead to the value.
	Path    []string
	Problem string
}

func (e FieldError) Error() string { return strings.Join(e.Path, ".") + " " + e.Problem }

// NewRules validates config, and returns either the rules or every error.
// clusterScoped, which may be nil, says which kinds are known not to be namespaced.
func NewRules(config Config, clusterScoped func(schema.GroupVersionKind) bool) (*Rules, []FieldError) {
	c := &checker{errs: slices.Concat(
		CheckPatterns("labelKeys", config.LabelKeys),
		CheckPatterns("annotationKeys", config.AnnotationKeys),
		CheckPatterns("subNamespaceLabelKeys", config.SubNamespaceLabelKeys),
		CheckPatterns("subNamespaceAnnotationKeys", config.SubNamespaceAnnotationKeys),
		CheckPatterns("propagateLabelKeyExcludes", config.PropagateLabelKeyExcludes),
		CheckPatterns("propagateAnnotationKeyExcludes", config.PropagateAnnotationKeyExcludes),
		CheckPatterns("lockedLabelKeys", config.LockedLabelKeys),
	)}
	c.watches(config.Kinds(), clusterScoped)
	c.limit("maxDepth", config.MaxDepth)
	c.limit("maxTreeSize", config.MaxTreeSize)
	roots := c.namingPolicies(config.NamingPolicies)
	exceptLabels := c.defaultPropagation(config.withDefaults())
	if len(c.errs) > 0 {
		return nil, c.errs
	}
	return &Rules{Config: config.withDefaults(), roots: roots, exceptLabels: exceptLabels}, nil
}

// CheckPatterns validates the list of path.Match patterns under key.
func CheckPatterns(key string, patterns []string) []FieldError {
	var c checker
	c.patterns(patterns, key)
	return c.errs
}

type checker struct{ errs []FieldError }

func (c *checker) add(problem string, at ...string) {
	c.errs = append(c.errs, FieldError{Path: at, Problem: problem})
}

func (c *checker) patterns(patterns []string, at ...string) {
	for i, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			c.add(fmt.Sprintf("is not a valid pattern: %q", pattern), append(slices.Clone(at), strconv.Itoa(i))...)
		}
	}
}

// defaultPropagation validates the settings that make sources, and returns the selectors of exceptLabels.
func (c *checker) defaultPropagation(config Config) (exceptLabels []labels.Selector) {
	watched := func(kinds []metav1.GroupKind, section, key string) {
		for i, kind := range kinds {
			if !config.Watched(schema.GroupKind(kind)) {
				c.add(fmt.Sprintf("names %q, which is not in watches", kind.String()), section, key, strconv.Itoa(i))
			}
		}
	}
	watched(config.PropagateByDefault.Kinds, "propagateByDefault", "kinds")
	watched(config.HNC.AllowPropagate, "hnc", "allowPropagate")
	c.patterns(config.PropagateByDefault.ExceptRoots, "propagateByDefault", "exceptRoots")
	c.patterns(config.HNC.ExcludedNamespaces, "hnc", "excludedNamespaces")
	if len(config.HNC.AllowPropagate) > 0 && !config.HNC.Enabled {
		c.add("needs hnc.enabled", "hnc", "allowPropagate")
	}
	for i, text := range config.PropagateByDefault.ExceptLabels {
		selector, err := labels.Parse(text)
		if err != nil || selector.Empty() {
			c.add(fmt.Sprintf("is not a label selector: %q", text), "propagateByDefault",
				"exceptLabels", strconv.Itoa(i))
		}
		exceptLabels = append(exceptLabels, selector)
	}
	return exceptLabels
}

func (c *checker) limit(key string, value int) {
	if value < 0 {
		c.add("must not be negative; 0 means no limit", key)
	}
}

func (c *checker) watches(kinds []schema.GroupVersionKind, clusterScoped func(schema.GroupVersionKind) bool) {
	for i, kind := range kinds {
		var problem string
		sameKind := func(other schema.GroupVersionKind) bool { return other.GroupKind() == kind.GroupKind() }
		switch {
		case kind.Kind == "" || kind.Version == "":
			problem = "needs a version and a kind"
		case strings.Contains(kind.Version+kind.Group, "/"):
			problem = "needs the group and the version apart, as in {group: apps, version: v1}"
		case len(validation.IsDNS1035Label(strings.ToLower(kind.Kind))) > 0,
			len(validation.IsDNS1035Label(kind.Version)) > 0,
			kind.Group != "" && len(validation.IsDNS1123Subdomain(kind.Group)) > 0:
			problem = fmt.Sprintf("cannot be a kind of any cluster: group %q, version %q, kind %q",
				kind.Group, kind.Version, kind.Kind)
		case kind.Group == v2.GroupVersion.Group:
			problem = "cannot be " + kind.Kind + ": a copy would ask for a namespace that exists"
		case slices.ContainsFunc(kinds[:i], sameKind):
			problem = "names " + kind.Kind + " a second time"
		case clusterScoped != nil && clusterScoped(kind):
			problem = "names " + kind.Kind + ", which is not namespaced"
		default:
			continue
		}
		c.add(problem, "watches", strconv.Itoa(i))
	}
}

func (c *checker) namingPolicies(policies []NamingPolicy) []*regexp.Regexp {
	roots := make([]*regexp.Regexp, len(policies))
	for i, policy := range policies {
		root, err := regexp.Compile(policy.Root)
		if err != nil {
			c.add("is not valid: "+err.Error(), "namingPolicies", strconv.Itoa(i), "root")
			continue
		}
		roots[i] = root
		// Try the pattern with every capture standing for one letter.
		captures := slices.Repeat([]int{0, 1}, root.NumSubexp()+1)
		if _, err := regexp.Compile(string(root.ExpandString(nil, policy.Match, "x", captures))); err != nil {
			c.add("is not valid: "+err.Error(), "namingPolicies", strconv.Itoa(i), "match")
		}
	}
	return roots
}

// checkName validates a name in the tree of root against every naming policy for that root.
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
