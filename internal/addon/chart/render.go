package chart

import (
	"context"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/redact"
	"github.com/pando-k8s/pando/manifest"
)

// Rendered is a chart as it is to be installed in one cluster.
type Rendered struct {
	// CRDs are those of crds/, which come first and are never deleted.
	CRDs    []manifest.Object
	Objects []manifest.Object
	Hooks   []Hook
	// Notes is the chart's NOTES.txt, without the values of the chart's Secrets.
	Notes    string
	Warnings []manifest.Warning
	// IsRandom says that Objects would be different the next time. Warnings says where.
	IsRandom bool
}

// Renderer renders charts for one cluster.
type Renderer struct {
	Cluster Cluster
	// Engine defaults to one that runs the templates in this process.
	Engine Engine
}

// Render returns the objects and hooks of a chart. It reads from the cluster, and writes nothing.
func (r Renderer) Render(ctx context.Context, c *Chart, values Values, release Release) (*Rendered, error) {
	run := &rendering{
		engine: r.Engine, chartName: c.Name, lookups: newLookupCache(r.Cluster.Lookup),
		request: Request{Files: c.Files, Values: values, Release: release, Capabilities: r.Cluster.Capabilities},
	}
	if run.engine == nil {
		run.engine = new(localEngine).run
	}
	// Helm installs crds/ first, so templates see those kinds among the capabilities, and may fail without them.
	crds, err := run.readCRDs(ctx)
	if err != nil {
		return nil, err
	}
	run.addAPIs(APIsOf(crds))
	rendered, usedRandom, err := run.once(ctx)
	if err == nil && usedRandom {
		rendered, err = run.settleRandomValues(ctx, rendered)
	}
	if err != nil {
		return nil, err
	}
	rendered.CRDs = append(crds, rendered.CRDs...)
	return rendered, nil
}

// rendering is one call of Render, which may run the templates several times.
type rendering struct {
	engine    Engine
	chartName string
	request   Request
	lookups   *lookupCache
	parser    templateParser
}

// readCRDs returns what is in crds/. The engine knows which dependencies the values enable.
func (r *rendering) readCRDs(ctx context.Context) ([]manifest.Object, error) {
	if !slices.ContainsFunc(r.request.Files, func(file File) bool { return strings.Contains(file.Name, "crds/") }) {
		return nil, nil
	}
	request := r.request
	request.OnlyCRDs = true
	output, err := r.engine(ctx, request, r.lookups.lookup)
	if err != nil {
		return nil, err
	}
	return parseCRDs(output.CRDs)
}

func (r *rendering) addAPIs(apis []string) {
	known := r.request.Capabilities.APIVersions
	apis = slices.DeleteFunc(apis, func(api string) bool { return slices.Contains(known, api) })
	r.request.Capabilities.APIVersions = slices.Concat(known, apis)
}

// once runs the templates.
func (r *rendering) once(ctx context.Context) (_ *Rendered, usedRandom bool, _ error) {
	output, err := r.engine(ctx, r.request, r.lookups.lookup)
	if err != nil {
		return nil, false, err
	}
	objects, err := r.parser.parse(output.Templates)
	if err != nil {
		return nil, false, err
	}
	var redactor redact.Redactor
	for _, object := range objects {
		if object.GetKind() == "Secret" {
			redactor.AddSecret(object.Object)
		}
	}
	rendered := &Rendered{Objects: objects, Notes: redactor.Text(notesOf(r.chartName, output.Templates))}
	rendered.SeparateHooks()
	return rendered, output.UsedRandom, nil
}
