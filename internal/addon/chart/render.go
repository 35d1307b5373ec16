package chart

import (
	"context"
	"slices"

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
	// Engine defaults to RunTemplates.
	Engine Engine
}

// Render returns the objects and hooks of a chart. It reads from the cluster, and writes nothing.
func (r Renderer) Render(ctx context.Context, c *Chart, values Values, release Release) (*Rendered, error) {
	run := &rendering{
		engine: r.Engine, lookups: newLookupCache(r.Cluster.Lookup),
		request: Request{Files: c.Files, Values: values, Release: release, Capabilities: r.Cluster.Capabilities},
	}
	if run.engine == nil {
		run.engine = RunTemplates
	}
	output, err := run.engine(ctx, run.request, run.lookups.lookup)
	// Helm installs crds/ first, so templates see those kinds among the capabilities, and may fail without them.
	crds, crdErr := parseCRDs(output.CRDs)
	if crdErr != nil {
		return nil, crdErr
	}
	if run.addAPIs(APIsOf(crds)) {
		output, err = run.engine(ctx, run.request, run.lookups.lookup)
	}
	if err != nil {
		return nil, err
	}
	rendered, err := newRendered(c, output)
	if err == nil && output.UsedRandom {
		rendered, err = run.settleRandomValues(ctx, c, rendered)
	}
	if err != nil {
		return nil, err
	}
	rendered.CRDs = append(crds, rendered.CRDs...)
	return rendered, nil
}

// rendering is one call of Render, which may run the templates several times.
type rendering struct {
	engine  Engine
	request Request
	lookups *lookupCache
}

// addAPIs adds to the capabilities, and reports whether any of apis was new.
func (r *rendering) addAPIs(apis []string) bool {
	known := r.request.Capabilities.APIVersions
	apis = slices.DeleteFunc(apis, func(api string) bool { return slices.Contains(known, api) })
	r.request.Capabilities.APIVersions = slices.Concat(known, apis)
	return len(apis) > 0
}

func (r *rendering) again(ctx context.Context, c *Chart) (*Rendered, error) {
	output, err := r.engine(ctx, r.request, r.lookups.lookup)
	if err != nil {
		return nil, err
	}
	return newRendered(c, output)
}

func newRendered(c *Chart, output Output) (*Rendered, error) {
	objects, err := parseTemplates(output.Templates)
	if err != nil {
		return nil, err
	}
	var redactor redact.Redactor
	for _, object := range objects {
		if object.GetKind() == "Secret" {
			redactor.AddSecret(object.Object)
		}
	}
	rendered := &Rendered{Objects: objects, Notes: redactor.Text(notesOf(c.Name, output.Templates))}
	rendered.SeparateHooks()
	return rendered, nil
}
