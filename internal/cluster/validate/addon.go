package validate

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pando-k8s/pando/api/v1alpha1"
)

// ClusterNameVar is the variable that every cluster has.
const ClusterNameVar = "CLUSTER_NAME"

var (
	varPattern    = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	gitURLPattern = regexp.MustCompile(`^(https?://|ssh://|[A-Za-z0-9._-]+@[A-Za-z0-9.-]+:)`)
)

// AddonSources checks the fields of an Addon that say what its clusters get. Unlike admission, it allows paths.
func AddonSources(spec *v1alpha1.AddonSpec) (e Errors) {
	at := Path{"spec"}
	if len(spec.Sources) == 0 {
		e.Add(at.To("sources"), "needs at least one source")
	}
	e.sources(at.To("sources"), spec.Sources)
	e.vars(at.To("vars"), spec.Vars)
	for i, override := range spec.Overrides {
		at := at.To("overrides").Index(i)
		if _, err := metav1.LabelSelectorAsSelector(&override.ClusterSelector); err != nil {
			e.Add(at.To("clusterSelector"), "%v", err)
		}
		e.vars(at.To("vars"), override.Vars)
		e.values(at.To("values"), override.Values)
	}
	return e
}

func (e *Errors) vars(at Path, vars map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		if name == ClusterNameVar {
			e.Add(at.To(name), "is always the cluster's name; choose another name")
		} else if !varPattern.MatchString(name) {
			e.Add(at.To(name), "is not a name: use letters, digits and '_', and no digit first")
		}
	}
}

func (e *Errors) values(at Path, values *runtime.RawExtension) {
	if values != nil && len(values.Raw) > 0 && json.Unmarshal(values.Raw, new(map[string]any)) != nil {
		e.Add(at, "must be a map")
	}
}

func countTrue(conditions ...bool) int {
	return len(slices.DeleteFunc(conditions, func(is bool) bool { return !is }))
}

func (e *Errors) sources(at Path, sources []v1alpha1.AddonSource) {
	for i, s := range sources {
		at := at.Index(i)
		switch {
		case countTrue(s.ConfigMap != nil, s.Secret != nil, s.URL != "", s.Chart != nil, s.Git != nil, s.OCI != nil,
			s.Path != "") != 1:
			e.Add(at, "give exactly one of configMap, secret, url, chart, git, oci and path")
		case s.URL != "" && !sha256Pattern.MatchString(strings.ToLower(s.SHA256)):
			e.Add(at.To("sha256"), "a url needs the SHA-256 of its content, as 64 hex digits")
		case s.URL == "" && s.SHA256 != "":
			e.Add(at.To("sha256"), "goes with url only")
		case s.Chart != nil:
			if (s.Chart.URL == "") == (s.Chart.Path == "") {
				e.Add(at.To("chart"), "needs either url or path")
			}
			e.chartSettings(at.To("chart"), s.Chart.ChartSettings)
		case s.Git != nil:
			if !gitURLPattern.MatchString(s.Git.URL) {
				e.Add(at.To("git", "url"), "must be https://HOST/PATH, ssh://USER@HOST/PATH or USER@HOST:PATH")
			}
			e.innerPath(at.To("git", "path"), s.Git.Path)
			e.chartSettings(at.To("git"), s.Git.ChartSettings)
		case s.OCI != nil:
			if rest, ok := strings.CutPrefix(s.OCI.URL, "oci://"); !ok ||
				strings.Contains(strings.Split(rest, "/")[0], "@") {
				e.Add(at.To("oci", "url"), "must be oci://REGISTRY/NAME:TAG, with any login in secretRef")
			}
			e.innerPath(at.To("oci", "path"), s.OCI.Path)
			e.chartSettings(at.To("oci"), s.OCI.ChartSettings)
		}
	}
}

func (e *Errors) innerPath(at Path, path string) {
	if !filepath.IsLocal("./" + path) {
		e.Add(at, "%q leads outside the source", path)
	}
}

func (e *Errors) chartSettings(at Path, settings v1alpha1.ChartSettings) {
	const maxRelease = 53
	if name := settings.Release; name != "" &&
		(len(name) > maxRelease || len(validation.IsDNS1123Subdomain(name)) > 0) {
		e.Add(at.To("release"), "%q is not a name: use at most %d lower-case letters, digits, '-' and '.'",
			name, maxRelease)
	}
	if name := settings.Namespace; name != "" && len(validation.IsDNS1123Label(name)) > 0 {
		e.Add(at.To("namespace"), "%q is not a name: use 1 to 63 lower-case letters, digits and '-'", name)
	}
	e.values(at.To("values"), settings.Values)
	for i, from := range settings.ValuesFrom {
		if countTrue(from.ConfigMap != nil, from.Secret != nil, from.Path != "") != 1 {
			e.Add(at.To("valuesFrom").Index(i), "give exactly one of configMap, secret and path")
		}
	}
}
