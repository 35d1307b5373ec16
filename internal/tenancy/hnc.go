package tenancy

import (
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
)

// The keys of the Hierarchical Namespace Controller, which count only with hnc.enabled in the config.
const (
	hncTreeSuffix    = ".tree.hnc.x-k8s.io/depth"
	hncInheritedFrom = "hnc.x-k8s.io/inherited-from"
	hncSelect        = "propagate.hnc.x-k8s.io/select"
	hncTreeSelect    = "propagate.hnc.x-k8s.io/treeSelect"
	hncNone          = "propagate.hnc.x-k8s.io/none"
	hncAll           = "propagate.hnc.x-k8s.io/all"
)

func (r *Rules) isHNCKey(key string) bool {
	prefix, _, prefixed := strings.Cut(key, "/")
	return r.HNC.Enabled && prefixed && strings.HasSuffix(prefix, "hnc.x-k8s.io")
}

func (r *Rules) isHNCCopy(u *unstructured.Unstructured) bool {
	return r.HNC.Enabled && u.GetLabels()[hncInheritedFrom] != ""
}

// hncFlag is false for an annotation that is missing or empty.
func hncFlag(annotations map[string]string, key string) (bool, error) {
	if annotations[key] == "" {
		return false, nil
	}
	set, err := strconv.ParseBool(annotations[key])
	if err != nil {
		return false, fmt.Errorf("%s is %.40q; it must be true or false", key, annotations[key])
	}
	return set, nil
}

// hncOptsIn reports whether HNC propagates an object in its mode AllowPropagate.
// An annotation that cannot be read counts, so that it is reported and deletes no copy.
func hncOptsIn(annotations map[string]string) bool {
	all, err := hncFlag(annotations, hncAll)
	return all || err != nil || annotations[hncSelect] != "" || annotations[hncTreeSelect] != ""
}

// addHNC adds the terms of HNC's annotations, all of which must agree.
func (s *selector) addHNC(annotations map[string]string) {
	if text := annotations[hncSelect]; text != "" {
		s.add(hncSelect, text)
	}
	if text := annotations[hncTreeSelect]; text != "" {
		s.addTreeSelect(text)
	}
	for _, key := range []string{hncNone, hncAll} {
		if _, err := hncFlag(annotations, key); err != nil {
			s.err = err
		}
	}
}

// addTreeSelect adds a list such as "a, !b", which means the subtree of a without that of b.
func (s *selector) addTreeSelect(text string) {
	included := 0
	for term := range strings.SplitSeq(text, ",") {
		term = strings.TrimSpace(term)
		name, excluded := strings.CutPrefix(term, "!")
		if !excluded {
			included++
		}
		if len(validation.IsDNS1123Label(name)) > 0 || included > 1 {
			s.err = fmt.Errorf("%s is %.80q; it must list namespaces, and all but one with ! before them",
				hncTreeSelect, text)
			return
		}
		s.add(hncTreeSelect, term+hncTreeSuffix)
	}
}
