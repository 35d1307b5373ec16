package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/internal/addon/release"
	"github.com/pando-k8s/pando/internal/sops"
	"github.com/pando-k8s/pando/internal/text/shorten"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// chartFlags are --chart and the flags that go with it.
type chartFlags struct {
	location, version, release            string
	valueFiles, set, setString            []string
	setJSON, setFile, setLiteral          []string
	createNamespace, resetValues, noHooks bool
}

func (f *chartFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.location, "chart", "",
		"a Helm chart: a folder, an archive, REPOSITORY_URL/NAME or oci://REFERENCE")
	flags.StringVar(&f.version, "chart-version", "",
		"the chart's version, or a range such as ^1.2 (default: the newest)")
	flags.StringVar(&f.release, "release", "", "the name of the chart's release, which also names its set")
	flags.StringArrayVar(&f.valueFiles, "values", nil,
		"a file with values for the chart, or - for standard input; may be repeated")
	flags.StringArrayVar(&f.set, "set", nil, "a value for the chart, as KEY=VALUE; may be repeated")
	flags.StringArrayVar(&f.setString, "set-string", nil, "like --set, but a number or a boolean stays a string")
	flags.StringArrayVar(&f.setJSON, "set-json", nil, "like --set, as KEY=JSON or as a JSON object")
	flags.StringArrayVar(&f.setFile, "set-file", nil, "like --set, as KEY=PATH: the value is the file's content")
	flags.StringArrayVar(&f.setLiteral, "set-literal", nil, "like --set-string, for one value that needs no escapes")
	flags.BoolVar(&f.createNamespace, "create-namespace", false, "create the release's namespace if it is missing")
	flags.BoolVar(&f.resetValues, "reset-values", false, "drop the values that were taken over from a Helm release")
}

// check refuses the flags that mean nothing with --chart, or without it.
func (f *chartFlags) check(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	if !given("chart") {
		for _, name := range []string{
			"chart-version", "release", "values", "set", "set-string", "set-json", "set-file", "set-literal",
			"create-namespace", "reset-values",
		} {
			if given(name) {
				return fmt.Errorf("--%s needs --chart", name)
			}
		}
		return nil
	}
	prunes, _ := cmd.Flags().GetBool("prune")
	switch {
	case f.location == "":
		return errors.New("--chart is empty")
	case given("filename") || given("kustomize"):
		return errors.New("--chart does not mix with -f or -k; give a file of values with --values")
	case given("applyset") || given("append-hash") || (given("prune") && !prunes):
		return errors.New(
			"--chart takes no --applyset, --append-hash or --prune=false: a release is a set that is pruned")
	case f.release == "":
		return errors.New("name the release with --release NAME")
	}
	return nil
}

// values merges the files in their order, and then the assignments, as Helm does.
func (f *chartFlags) values(
	ctx context.Context, stdin io.Reader,
) (_ chart.Values, warnings []manifest.Warning, _ error) {
	read := func(path string) ([]byte, error) {
		if path == "-" {
			return io.ReadAll(stdin)
		}
		return os.ReadFile(path)
	}
	values := chart.Values{}
	for _, path := range f.valueFiles {
		data, err := read(path)
		if err != nil {
			return nil, nil, fmt.Errorf("--values: %w", err)
		}
		if path == "-" {
			path = "stdin"
		}
		if data, err = sops.Decrypt(ctx, data); err != nil {
			return nil, nil, fmt.Errorf("--values %s: %w", path, err)
		}
		more, err := chart.ParseValues(path, data)
		if err != nil {
			return nil, nil, inputError(err)
		}
		values, warnings = values.Merge(more), append(warnings, chart.WarnIfBlank(path, data)...)
	}
	for _, flag := range []struct {
		name        string
		assignments []string
		set         func(string) error
	}{
		{"--set-json", f.setJSON, values.SetJSON},
		{"--set", f.set, values.Set},
		{"--set-string", f.setString, values.SetString},
		{"--set-file", f.setFile, func(assignment string) error { return values.SetFile(assignment, read) }},
		{"--set-literal", f.setLiteral, values.SetLiteral},
	} {
		for _, assignment := range flag.assignments {
			if err := flag.set(assignment); err != nil {
				return nil, nil, fmt.Errorf("%s: %w", flag.name, err)
			}
		}
	}
	return values, warnings, nil
}

func (j *manifestJob) releaseOptions() release.Options {
	return release.Options{
		Apply: j.options, Wait: j.waits(), OnHook: j.onHook,
		NoHooks: j.chart.noHooks, CreateNamespace: j.chart.createNamespace, ResetValues: j.chart.resetValues,
	}
}

// chartLoader returns a loader with the user's files and logins.
func chartLoader() (chart.Loader, error) {
	log.SetOutput(io.Discard) // Helm's library logs the values that it ignores, which may be secret.
	logins, err := chart.UserLogins()
	return chart.Loader{Logins: logins, AllowPaths: true}, err
}

func (a *app) prepareChart(
	ctx context.Context, config *rest.Config, client *kube.Client, job *manifestJob,
) (manifestWork, error) {
	values, warnings, err := job.chart.values(ctx, a.In)
	if err != nil {
		return nil, err
	}
	loader, err := chartLoader()
	if err != nil {
		return nil, err
	}
	// The chart is read or downloaded while the cluster answers.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	load := sync.OnceValues(func() (*chart.Chart, error) {
		return loader.Load(ctx, job.chart.location, job.chart.version)
	})
	go load() //nolint:errcheck // The call below returns its error.
	r, err := release.Open(ctx, client, job.chart.release, job.releaseOptions())
	if err != nil {
		return nil, err
	}
	cluster, err := chart.Inspect(config, client)
	if err != nil {
		return nil, err
	}
	c, err := load()
	if err != nil {
		return nil, err
	}
	renderer := chart.Renderer{Cluster: cluster}
	content, err := r.Render(ctx, renderer, c, values)
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w\nnothing was changed", c, withChartRemedy(err))
	}
	content.Warnings = append(content.Warnings, warnings...)
	if paths := content.HelmValues.Paths(); len(paths) > 0 {
		content.Warnings = append(content.Warnings, manifest.Warning{Position: manifest.Position{File: c.Name},
			Message: "these values come from the Helm release that is taken over: " + shorten.List(paths) +
				"; set them with --values or --set, or drop them with --reset-values"})
	}
	return releaseWork{r, content}, nil
}

func withChartRemedy(err error) error {
	if _, ok := errors.AsType[*release.HelmOwnsError](err); ok {
		return fmt.Errorf("%w; add --take-over to manage it with Pando from now on, or choose another --release", err)
	}
	if _, ok := errors.AsType[*release.MissingNamespaceError](err); ok {
		return fmt.Errorf("%w; add --create-namespace, or choose another with -n", err)
	}
	return err
}

func newKustomizer(config *rest.Config, client *kube.Client, namespace string) *chart.Kustomizer {
	var renderer chart.Renderer
	loadOnce := sync.OnceValues(func() (loader chart.Loader, err error) {
		if loader, err = chartLoader(); err == nil {
			renderer.Cluster, err = chart.Inspect(config, client)
		}
		return loader, err
	})
	return &chart.Kustomizer{Namespace: namespace, Prepare: func() (chart.Loader, chart.Renderer, error) {
		loader, err := loadOnce()
		return loader, renderer, err
	}}
}

// prepareKustomizedCharts runs the hooks of helmCharts around all the job's objects, as kustomize has patched them.
func prepareKustomizedCharts(
	ctx context.Context, client *kube.Client, job *manifestJob,
	charts *chart.Kustomizer, objects []manifest.Object, warnings []manifest.Warning,
) (manifestWork, error) {
	r, err := release.OpenSet(ctx, client, cmp.Or(job.options.ApplySet, charts.Releases[0]), job.releaseOptions())
	if err != nil {
		return nil, err
	}
	rendered := &chart.Rendered{Objects: objects, Warnings: warnings}
	rendered.SeparateHooks()
	content := &release.Content{
		Rendered: rendered, Chart: "helmCharts", Digest: strings.Join(charts.Digests, ","), Revision: 1,
	}
	return releaseWork{r, content}, nil
}
