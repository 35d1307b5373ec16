package addon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/internal/addon/release"
	"github.com/pando-k8s/pando/internal/addon/vars"
	"github.com/pando-k8s/pando/internal/text/shorten"
	"github.com/pando-k8s/pando/manifest"
)

// Target is one cluster that an addon is rendered for. Only charts need Cluster and Release.
type Target struct {
	Name    string
	Labels  map[string]string
	Cluster chart.Cluster
	// Release returns .Release.Revision and .Release.IsInstall for a chart, given the digest of it and its values.
	// Without it, each is a first install.
	Release func(release, digest string) (revision int, isInstall bool)
}

// rendering is one call of Render.
type rendering struct {
	Target
	variant variant
	content *Content
}

// Render returns what one cluster gets, in the order of the sources. It writes nothing, and is safe for concurrent
// use. Charts run in a child process, which is killed when ctx ends.
func (f *Fetched) Render(ctx context.Context, target Target) (*Content, error) {
	if f.HasCharts() {
		select {
		case f.slots <- struct{}{}:
			defer func() { <-f.slots }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	r := rendering{Target: target, variant: f.variants.of(target.Name, target.Labels)}
	r.content = &Content{
		Digest: r.variant.revision(f.digest), oneOffs: map[int]string{},
		HooksOf: map[string][]chart.Hook{}, ChartDigests: map[string]string{},
	}
	var errs []error
	for _, p := range f.parts {
		var err error
		switch {
		case p.chart != nil:
			err = r.addChart(ctx, p)
		case p.kustomization != nil:
			err = r.addKustomization(ctx, p.kustomization)
		default:
			err = r.addObjects(p)
		}
		errs = append(errs, within(p.source, err))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	if len(r.content.ChartDigests) > 0 {
		r.content.ChartsDigest = digestJSON(r.content.ChartDigests)
	}
	return r.content, nil
}

func (r rendering) addObjects(p part) error {
	objects, err := substitute(r.variant.Vars, p.objects)
	if err != nil {
		return err
	}
	return r.content.add(objects, p.salt)
}

func substitute(variables vars.Vars, objects []manifest.Object) ([]manifest.Object, error) {
	if variables == nil {
		return objects, nil
	}
	result, errs := make([]manifest.Object, len(objects)), make([]error, len(objects))
	for i, object := range objects {
		result[i], errs[i] = variables.Object(object)
	}
	return result, shorten.JoinErrors(errs...)
}

func (r rendering) renderer() chart.Renderer {
	return chart.Renderer{Cluster: r.Cluster, Engine: chart.RunInChild}
}

func (r rendering) addChart(ctx context.Context, p part) error {
	c := p.chart
	values, err := r.valuesOf(c)
	if err != nil {
		return fmt.Errorf("chart %s: %w", c, err)
	}
	digest := c.digestWith(values)
	release := chart.Release{Name: c.release, Namespace: c.namespace, Revision: 1, IsInstall: true}
	if r.Release != nil {
		release.Revision, release.IsInstall = r.Release(c.release, digest)
	}
	rendered, err := r.renderer().Render(ctx, c.Chart, values, release)
	if err != nil {
		return fmt.Errorf("chart %s: %w", c, err)
	}
	rendered.Warnings = slices.Concat(c.warnings, rendered.Warnings)
	// The apply engine takes the namespace off those that are cluster-scoped.
	for _, object := range rendered.Objects {
		object.SetNamespace(cmp.Or(object.GetNamespace(), c.namespace))
	}
	for _, hook := range rendered.Hooks {
		hook.SetNamespace(cmp.Or(hook.GetNamespace(), c.namespace))
	}
	if !slices.Contains(r.content.Namespaces, c.namespace) {
		r.content.Namespaces = append(r.content.Namespaces, c.namespace)
	}
	return r.addRendered(rendered, c.release, c.String(), digest, p.salt)
}

func (r rendering) valuesOf(c *chartPart) (values chart.Values, err error) {
	values = c.inline
	for _, override := range r.variant.Values {
		if override.Release == "" || override.Release == c.release {
			values = values.Merge(override.Values)
		}
	}
	if r.variant.Vars != nil {
		values, err = r.variant.Vars.Values(values, c.defaults)
	}
	return c.fromFiles.Merge(values), err
}

// addKustomization builds one with helmCharts, whose hooks kustomize may have patched.
func (r rendering) addKustomization(ctx context.Context, k *kustomization) error {
	charts := k.kustomizer(r.renderer())
	objects, err := k.build(ctx, charts)
	if err != nil {
		return err
	}
	rendered := &chart.Rendered{Warnings: charts.Warnings}
	if rendered.Objects, err = substitute(r.variant.Vars, objects); err != nil {
		return err
	}
	rendered.SeparateHooks()
	digest := digestJSON(charts.Digests, r.variant.Vars)
	return r.addRendered(rendered, release.KustomizedPart(charts.Releases), "helmCharts", digest, "")
}

func (r rendering) addRendered(rendered *chart.Rendered, release, name, digest, salt string) error {
	c := r.content
	for _, crd := range rendered.CRDs {
		if !slices.ContainsFunc(c.CRDs, func(other manifest.Object) bool { return other.GetName() == crd.GetName() }) {
			c.CRDs = append(c.CRDs, crd)
		}
	}
	c.Hooks, c.Warnings = append(c.Hooks, rendered.Hooks...), append(c.Warnings, rendered.Warnings...)
	c.HooksOf[release], c.ChartDigests[release] = append(c.HooksOf[release], rendered.Hooks...), digest
	c.Charts, c.IsRandom = strings.TrimPrefix(c.Charts+", "+name, ", "), c.IsRandom || rendered.IsRandom
	return c.add(rendered.Objects, salt)
}
