package addon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/internal/addon/oci"
	"github.com/pando-k8s/pando/manifest"
)

// chartPart is a chart with its settings.
type chartPart struct {
	*chart.Chart
	release, namespace string
	// fromFiles are taken as they are, and inline may have variables. defaults are the chart's own, if those are used.
	fromFiles, inline, defaults chart.Values
	takeOver                    bool
	warnings                    []manifest.Warning
}

// digestWith has no salt, since it is stored only in Secrets.
func (c *chartPart) digestWith(values chart.Values) string {
	return digestJSON(c.DigestWith(values), c.namespace)
}

func (f *fetching) readChart(ctx context.Context, source *v1alpha1.ChartSource) ([]part, error) {
	var c *chart.Chart
	var err error
	if strings.Contains(source.URL, "://") {
		c, err = f.remoteChart(ctx,
			location{Kind: kindChart, URL: source.URL, Version: source.Version}, source.SecretRef)
	} else {
		c, err = f.localChart(ctx, cmp.Or(source.Path, source.URL), source.Version)
	}
	if err != nil {
		return nil, err
	}
	return f.withSettings(ctx, c, source.ChartSettings)
}

func (f *fetching) remoteChart(ctx context.Context, at location, ref *v1alpha1.SecretRef) (*chart.Chart, error) {
	found, err := f.archive.through(at, func() (*snapshot, error) {
		ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
		defer cancel()
		login, err := f.login(ctx, ref)
		loader := f.chartLoader()
		if err == nil {
			loader.Logins, err = f.chartLogins(at.URL, login)
		}
		if err != nil {
			return nil, fmt.Errorf("chart %s: %w", at.shownURL(), err)
		}
		id, err := loader.Resolve(ctx, at.URL, at.Version)
		if err != nil {
			return nil, err
		}
		if known := cmp.Or(f.next[at], f.last[at]); known != nil && known.id == id {
			return &snapshot{ID: id, Chart: known.chart}, nil
		}
		c, err := loader.Load(ctx, at.URL, at.Version)
		return &snapshot{ID: id, Chart: c}, err
	})
	if err != nil {
		return nil, err
	}
	f.next[at] = &download{id: found.ID, chart: found.Chart}
	digest := "sha256:" + found.Chart.Digest
	if strings.HasPrefix(at.URL, oci.Scheme) {
		digest = found.ID
	}
	f.resolved = append(f.resolved,
		v1alpha1.AddonResolvedSource{Kind: kindChart, URL: at.shownURL(), Version: found.Chart.Version, Digest: digest})
	return found.Chart, nil
}

func (f *fetching) withSettings(ctx context.Context, c *chart.Chart, settings v1alpha1.ChartSettings) ([]part, error) {
	p := part{chart: &chartPart{
		Chart: c, release: cmp.Or(settings.Release, c.Name), namespace: cmp.Or(settings.Namespace, defaultNamespace),
		takeOver: settings.TakeOver,
	}}
	for _, from := range settings.ValuesFrom {
		documents, err := f.valuesFiles(ctx, from)
		if err != nil {
			return nil, fmt.Errorf("chart %s: %w", c, err)
		}
		for _, document := range documents {
			values, err := chart.ParseValues(document.Name, document.Text)
			if err != nil {
				return nil, fmt.Errorf("chart %s: %w", c, err)
			}
			p.chart.warnings = append(p.chart.warnings, chart.WarnIfBlank(document.Name, document.Text)...)
			p.chart.fromFiles, p.salt = p.chart.fromFiles.Merge(values), p.salt+document.Salt
		}
	}
	own := slices.IndexFunc(c.Files, func(file chart.File) bool { return file.Name == "values.yaml" })
	if f.usesVars && own >= 0 {
		p.chart.defaults, _ = chart.ParseValues("", c.Files[own].Data) // Rendering reports its errors.
	}
	var err error
	p.chart.inline, err = parseInline(settings.Values)
	return []part{p}, err
}

func (f *fetching) valuesFiles(ctx context.Context, from v1alpha1.ValuesSource) ([]Document, error) {
	if from.Path != "" {
		document, err := f.Local.readFile(ctx, from.Path)
		return []Document{document}, err
	}
	data, err := f.data(ctx, from.ConfigMap, from.Secret)
	if err != nil {
		return nil, err
	}
	return data.Documents(ctx)
}

func parseInline(values *runtime.RawExtension) (chart.Values, error) {
	if values == nil {
		return chart.Values{}, nil
	}
	return chart.ParseValues("values", values.Raw)
}
