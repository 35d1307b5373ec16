package hnc

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The flags of HNC's manager that decide what it does. Each takes a value, and may be repeated.
const (
	flagExcludedNamespace      = "excluded-namespace"
	flagIncludedNamespaces     = "included-namespace-regex"
	flagManagedLabel           = "managed-namespace-label"
	flagManagedAnnotation      = "managed-namespace-annotation"
	flagNoPropagationLabel     = "nopropagation-label"
	flagUnpropagatedLabel      = "unpropagated-label"
	flagUnpropagatedAnnotation = "unpropagated-annotation"
)

// Flags are the settings that exist only on the command line of HNC's manager.
type Flags struct {
	excluded                                    []string
	included                                    patterns
	managedLabels, managedAnnotations           patterns
	noPropagationLabels                         []string // key=value
	unpropagatedLabels, unpropagatedAnnotations []string
	// assumed is set where the command line is not known.
	assumed bool
}

// AssumedFlags stands in for a manager that cannot be found. They are the flags of HNC's own manifests,
// and every key that a hierarchy or an anchor sets counts as managed.
func AssumedFlags() Flags {
	return Flags{
		excluded:            []string{"kube-system", "kube-public", "kube-node-lease", "hnc-system"},
		noPropagationLabels: []string{"cattle.io/creator=norman"},
		assumed:             true,
	}
}

// ParseFlags reads a command line as Go's flag package does, and skips the flags that do not matter here.
func ParseFlags(args []string) (Flags, error) {
	values := map[string][]string{}
	for i, arg := range args {
		if !strings.HasPrefix(arg, "-") {
			continue
		}
		name, value, joined := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if !joined && i+1 < len(args) {
			value = args[i+1]
		}
		values[name] = append(values[name], value)
	}
	var errs []error
	literal := func(name string) []string {
		for _, value := range values[name] {
			if strings.Contains(value, "$(") {
				errs = append(errs, fmt.Errorf("--%s=%s depends on the pod's environment; write out its value",
					name, value))
			}
		}
		return values[name]
	}
	compiled := func(name string) (all patterns) {
		for _, value := range literal(name) {
			pattern, err := regexp.Compile("^" + value + "$")
			if err != nil {
				errs = append(errs, fmt.Errorf("--%s: %w", name, err))
				continue
			}
			all = append(all, pattern)
		}
		return all
	}
	flags := Flags{
		excluded: literal(flagExcludedNamespace), included: compiled(flagIncludedNamespaces),
		managedLabels: compiled(flagManagedLabel), managedAnnotations: compiled(flagManagedAnnotation),
		noPropagationLabels:     literal(flagNoPropagationLabel),
		unpropagatedLabels:      literal(flagUnpropagatedLabel),
		unpropagatedAnnotations: literal(flagUnpropagatedAnnotation),
	}
	return flags, errors.Join(errs...)
}

// manages reports whether HNC looks at a namespace at all.
func (f Flags) manages(namespace string) bool {
	if slices.Contains(f.excluded, namespace) {
		return false
	}
	if len(f.included) == 0 {
		return true
	}
	last := f.included[len(f.included)-1]
	return last.String() == "^$" || last.MatchString(namespace) // an empty value means all
}

// patterns are regular expressions between ^ and $.
type patterns []*regexp.Regexp

func (p patterns) match(key string) bool {
	return slices.ContainsFunc(p, func(pattern *regexp.Regexp) bool { return pattern.MatchString(key) })
}

// plainPattern matches the expressions that consist only of a key's characters and of ".*".
var plainPattern = regexp.MustCompile(`^(\w|\\?[./-]|\.\*)+$`)

// globs returns path.Match patterns that match no key that p does not, and the expressions for which there is none.
func (p patterns) globs() (globs, untranslated []string) {
	for _, pattern := range p {
		text := pattern.String()
		text = text[1 : len(text)-1]
		for alternative := range strings.SplitSeq(text, "|") {
			if !plainPattern.MatchString(alternative) {
				untranslated = append(untranslated, text)
				break
			}
		}
		if !slices.Contains(untranslated, text) {
			globs = append(globs, strings.Split(strings.NewReplacer(`\`, "", ".*", "*").Replace(text), "|")...)
		}
	}
	return globs, untranslated
}
