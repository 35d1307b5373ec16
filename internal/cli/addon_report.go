package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/internal/addon/release"
	"github.com/pando-k8s/pando/internal/cli/ui"
	"github.com/pando-k8s/pando/internal/text/shorten"
)

// targetResult is what one run did, or would do, on one cluster.
type targetResult struct {
	addon.Result
	name string
	err  error
	// skipped says why there was no run.
	skipped    string
	rolledBack bool
}

func (r targetResult) changed() bool { return r.Changed() || r.Pending || r.RetiresHelm }

// addonReport prints text wave by wave, or JSON or Markdown at the end.
type addonReport struct {
	job     *addonJob
	changed bool
	targets []jsonTarget
	comment addonComment
	logging sync.Mutex
}

type jsonTarget struct {
	Addon      string `json:"addon"`
	Name       string `json:"name"`
	Changed    bool   `json:"changed"`
	RolledBack bool   `json:"rolledBack,omitempty"`
	Skipped    string `json:"skipped,omitempty"`
	Error      string `json:"error,omitempty"`
	// Result is what `pando apply -o json` prints.
	Result json.RawMessage `json:"result,omitempty"`
}

func (r *addonReport) log(line string) {
	r.logging.Lock()
	defer r.logging.Unlock()
	fmt.Fprintln(r.job.ErrOut, ui.Printable(line))
}

func (r *addonReport) warn(message string) { r.job.connection.warn(message) }

// add reports results, and returns their errors.
func (r *addonReport) add(obj *v1alpha1.Addon, results []targetResult) error {
	var errs []error
	for _, result := range results {
		r.changed = r.changed || result.changed()
		for _, warning := range result.Warnings {
			r.warn(warning.Position.String() + ": " + warning.Message)
		}
		if result.err != nil {
			errs = append(errs, fmt.Errorf("%s on %s: %w", obj.Name, result.name, result.err))
		}
		if err := r.write(obj, result); err != nil {
			return err
		}
	}
	return shorten.JoinErrors(errs...)
}

func (r *addonReport) write(obj *v1alpha1.Addon, result targetResult) error {
	objects := &result.Result.Result
	report := ui.Report{Preview: r.job.preview, Fields: r.job.preview,
		Release: &release.Result{
			Result: objects, Hooks: result.Hooks, Pending: result.Pending, RetiresHelm: result.RetiresHelm,
		}}
	hasResult := result.skipped == "" && (result.err == nil || len(result.Changes) > 0)
	if r.job.output == markdownOutput {
		r.comment.add(obj.Name+" on "+result.name, result, report.Comment(objects))
		return nil
	}
	if r.job.output == jsonOutput {
		target := jsonTarget{
			Addon: obj.Namespace + "/" + obj.Name, Name: result.name, Changed: result.changed(),
			RolledBack: result.rolledBack, Skipped: result.skipped,
		}
		if result.err != nil {
			target.Error = result.err.Error()
		}
		var encoded bytes.Buffer
		err := report.WriteJSON(&encoded, objects)
		if hasResult {
			target.Result = encoded.Bytes()
		}
		r.targets = append(r.targets, target)
		return err
	}
	heading := obj.Name + " on " + result.name + ":"
	switch {
	case result.skipped != "":
		heading += " skipped (" + result.skipped + ")"
	case result.err != nil:
		heading += " failed"
	case result.rolledBack:
		heading += " rolled back"
	}
	_, err := fmt.Fprintln(r.job.Out, ui.StyleFor(r.job.Out).Bold(ui.Printable(heading)))
	if hasResult {
		err = errors.Join(err, report.Write(r.job.Out, objects))
	}
	return err
}

func (r *addonReport) finish() error {
	if r.job.output == markdownOutput {
		return r.comment.write(r.job.Out)
	}
	return r.job.output.print(r.job.Out, struct {
		DryRun  bool         `json:"dryRun"`
		Changed bool         `json:"changed"`
		Targets []jsonTarget `json:"targets"`
	}{r.job.preview, r.changed, append([]jsonTarget{}, r.targets...)}, func() {})
}
