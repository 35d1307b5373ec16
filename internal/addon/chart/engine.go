package chart

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/pando-k8s/pando/internal/text/sopsfile"
)

// Release becomes .Release in templates.
type Release struct {
	Name, Namespace string
	Revision        int
	IsInstall       bool
}

// Request is all that one run of the template engine depends on, apart from lookup.
type Request struct {
	Files        []File
	Values       Values
	Release      Release
	Capabilities Capabilities
	// OnlyCRDs asks for Output.CRDs in place of the templates.
	OnlyCRDs bool
}

// Output is what one run of the template engine gives.
type Output struct {
	// Templates has the text of each template, by a name such as podinfo/templates/service.yaml.
	Templates map[string]string
	// CRDs are the files in crds/, of the chart and of its enabled dependencies.
	CRDs []File
	// UsedRandom says that a template called a function whose result differs each time.
	UsedRandom bool
}

// Engine runs a chart's templates. It is a type so that the operator can run them in a process that it can kill.
type Engine func(context.Context, Request, Lookup) (Output, error)

// localEngine runs templates in this process, where they can read no file, environment variable or DNS name.
// It parses the chart once, so its requests must all have the same Files and Values, and come one at a time.
type localEngine struct{ chart *helmchart.Chart }

// run is an Engine. Go's templates cannot be interrupted, so they run on in the background if ctx ends first.
func (e *localEngine) run(ctx context.Context, request Request, lookup Lookup) (Output, error) {
	type outcome struct {
		output Output
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		output, err := e.runTemplates(ctx, request, lookup)
		done <- outcome{output, err}
	}()
	select {
	case o := <-done:
		return o.output, o.err
	case <-ctx.Done():
		return Output{}, ctx.Err()
	}
}

// prepare returns the chart with the dependencies that the values enable, if it can be installed.
func prepare(request Request, version *common.KubeVersion) (*helmchart.Chart, error) {
	c, err := parse(request.Files)
	if err != nil {
		return nil, err
	}
	if c.Metadata.Type == "library" {
		return nil, fmt.Errorf("%s is a library chart, which cannot be installed", c.Name())
	}
	if err := refuseEncryptedDefaults(c); err != nil {
		return nil, err
	}
	if needs := c.Metadata.KubeVersion; needs != "" && !chartutil.IsCompatibleRange(needs, version.String()) {
		return nil, fmt.Errorf("%s/Chart.yaml: it needs Kubernetes %s, but the cluster runs %s",
			c.Name(), needs, version.Version)
	}
	if err := chartutil.ProcessDependencies(c, common.Values(request.Values)); err != nil {
		return nil, err
	}
	return c, nil
}

func (e *localEngine) runTemplates(ctx context.Context, request Request, lookup Lookup) (output Output, _ error) {
	version, err := common.ParseKubeVersion(request.Capabilities.KubeVersion)
	if err == nil && e.chart == nil {
		e.chart, err = prepare(request, version)
	}
	if err != nil {
		return output, err
	}
	c := e.chart
	if request.OnlyCRDs {
		for _, crd := range c.CRDObjects() {
			output.CRDs = append(output.CRDs, File{crd.Filename, crd.File.Data})
		}
		return output, nil
	}

	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion, capabilities.APIVersions = *version, request.Capabilities.APIVersions
	r := request.Release
	release := common.ReleaseOptions{
		Name: r.Name, Namespace: r.Namespace, Revision: r.Revision, IsInstall: r.IsInstall, IsUpgrade: !r.IsInstall,
	}
	scope, err := commonutil.ToRenderValuesWithSchemaValidation(c, request.Values, release, capabilities, true)
	if err != nil {
		return output, err
	}
	values, err := scope.Table("Values")
	if err != nil {
		return output, err
	}
	if err := validateValues(c, values, nil); err != nil {
		return output, err
	}

	functions := watchRandomFunctions(&output.UsedRandom)
	functions["lookup"] = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		return lookup(ctx, Query{apiVersion, kind, namespace, name})
	}
	output.Templates, err = engine.Engine{CustomTemplateFuncs: functions}.RenderWithContext(ctx, c, scope)
	return output, withoutValue(err)
}

// withoutValue cuts the value, which may be secret, from the error of a range over a string.
func withoutValue(err error) error {
	const cause = "range can't iterate over "
	if err == nil {
		return nil
	}
	if place, _, found := strings.Cut(err.Error(), cause); found {
		return errors.New(place + cause + "this value, which is neither a list nor a map")
	}
	return err
}

func refuseEncryptedDefaults(c *helmchart.Chart) error {
	if sopsfile.IsEncrypted(c.Values) {
		return fmt.Errorf("%s/values.yaml: this is encrypted with SOPS, but a chart's own files are not decrypted; "+
			"move it out of the chart, and give it as a file of values", c.ChartFullPath())
	}
	for _, dependency := range c.Dependencies() {
		if err := refuseEncryptedDefaults(dependency); err != nil {
			return err
		}
	}
	return nil
}

// randomFunctions are Sprig's functions that depend on chance or on the clock.
var randomFunctions = []string{
	"randAlpha", "randAlphaNum", "randAscii", "randNumeric", "randBytes", "randInt", "shuffle", "uuidv4", "now", "ago",
	"bcrypt", "htpasswd", "encryptAES", "genPrivateKey", "genCA", "genCAWithKey",
	"genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
}

// watchRandomFunctions returns those functions, wrapped so that a call of any sets *called.
func watchRandomFunctions(called *bool) template.FuncMap {
	watched := template.FuncMap{}
	for name, function := range sprig.TxtFuncMap() {
		if original := reflect.ValueOf(function); slices.Contains(randomFunctions, name) {
			watched[name] = reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value {
				*called = true
				return original.Call(args)
			}).Interface()
		}
	}
	return watched
}
