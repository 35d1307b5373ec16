package addon

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/internal/addon/vars"
	"github.com/pando-k8s/pando/internal/cluster/validate"
)

// variants are an addon's variables and overrides: all that makes the input of one cluster differ from another's.
type variants struct {
	usesVars  bool
	vars      vars.Vars
	overrides []override
}

type override struct {
	selector labels.Selector
	Selector string
	Vars     vars.Vars
	valuesOverride
}

type valuesOverride struct {
	Release string
	Values  chart.Values
}

// variant is what one cluster gets. Vars is nil if ${NAME} is only text.
type variant struct {
	Vars   vars.Vars
	Values []valuesOverride
}

func newVariants(spec *v1alpha1.AddonSpec) (variants, error) {
	v := variants{usesVars: spec.Vars != nil, vars: maps.Clone(spec.Vars)}
	for _, o := range spec.Overrides {
		selector, err := metav1.LabelSelectorAsSelector(&o.ClusterSelector)
		if err != nil {
			return v, err
		}
		values, err := parseInline(o.Values)
		if err != nil {
			return v, err
		}
		v.usesVars = v.usesVars || o.Vars != nil
		v.overrides = append(v.overrides,
			override{selector, selector.String(), maps.Clone(o.Vars), valuesOverride{o.Release, values}})
	}
	return v, nil
}

func (v variants) of(name string, clusterLabels map[string]string) (result variant) {
	if v.usesVars {
		result.Vars = vars.Vars{validate.ClusterNameVar: name}
		maps.Copy(result.Vars, v.vars)
	}
	for _, o := range v.overrides {
		if !o.selector.Matches(labels.Set(clusterLabels)) {
			continue
		}
		if maps.Copy(result.Vars, o.Vars); len(o.Values) > 0 {
			result.Values = append(result.Values, o.valuesOverride)
		}
	}
	return result
}

// checkReleases requires that each chart has its own release name, and that the values of overrides have a chart.
func (v variants) checkReleases(parts []part) error {
	var releases []string
	for _, p := range parts {
		if p.chart == nil {
			continue
		}
		if slices.Contains(releases, p.chart.release) {
			return fmt.Errorf("two charts have the release name %q; set another with release", p.chart.release)
		}
		releases = append(releases, p.chart.release)
	}
	for i, o := range v.overrides {
		switch {
		case o.Release != "" && !slices.Contains(releases, o.Release):
			return fmt.Errorf("spec.overrides[%d].release: no chart among the sources has the release %q", i, o.Release)
		case len(o.Values) > 0 && len(releases) == 0:
			return fmt.Errorf("spec.overrides[%d].values: no source is a chart; use vars for manifests", i)
		}
	}
	return nil
}

// revision returns the digest of the sources itself for an addon without variants.
func (v variants) revision(sources string) string {
	if !v.usesVars && len(v.overrides) == 0 {
		return short(sources)
	}
	return short(digestJSON(sources, v.usesVars, v.vars, v.overrides))
}

// RevisionFor returns a revision that covers only the sources, variables and values that one cluster gets.
func (f *Fetched) RevisionFor(name string, clusterLabels map[string]string) string {
	return f.variants.of(name, clusterLabels).revision(f.digest)
}

func (v variant) revision(sources string) string {
	if v.Vars == nil && len(v.Values) == 0 {
		return short(sources)
	}
	return short(digestJSON(sources, v))
}

func short(digest string) string { return digest[:12] }

func digestJSON(values ...any) string {
	encoded, _ := json.Marshal(values) // They have come from YAML or JSON.
	return fmt.Sprintf("%x", sha256.Sum256(encoded))
}
