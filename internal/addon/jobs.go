package addon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

func isJob(object manifest.Object) bool {
	return object.GroupVersionKind() == batchv1.SchemeGroupVersion.WithKind("Job")
}

// isOneOff reports whether object is a Job that its TTL will remove once it has finished.
func isOneOff(object manifest.Object) bool {
	ttl, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "ttlSecondsAfterFinished")
	return ttl != nil && isJob(object)
}

func jobRef(job manifest.Object) kube.Ref {
	return kube.Ref{
		Resource: kube.Resource{
			Group: batchv1.GroupName, Version: "v1", Kind: "Job", Plural: "jobs", Namespaced: true,
		},
		Namespace: cmp.Or(job.GetNamespace(), defaultNamespace), Name: job.GetName(),
	}
}

// withoutExpiredJobs returns content without the one-off Jobs that were started and that their TTL has removed.
func withoutExpiredJobs(
	ctx context.Context, cluster *kube.Client, content *Content, started sets.Set[string],
) (*Content, error) {
	due := &Content{oneOffs: map[int]string{}}
	for i, object := range content.objects {
		if id, ok := content.oneOffs[i]; ok {
			if started.Has(id) {
				if _, err := cluster.Get(ctx, jobRef(object)); apierrors.IsNotFound(err) {
					continue
				} else if err != nil {
					return nil, err
				}
			}
			due.oneOffs[len(due.objects)] = id
		}
		due.objects = append(due.objects, object)
	}
	return due, nil
}

// chartCRDs counts the changes before those of content's objects. They are for the charts' CRDs that the set owns.
func chartCRDs(content *Content, result *apply.Result) int {
	const kind = "CustomResourceDefinition"
	inResult := slices.IndexFunc(result.Changes, func(c apply.Change) bool { return c.Object.Kind != kind })
	inContent := slices.IndexFunc(content.objects, func(o manifest.Object) bool { return o.GetKind() != kind })
	if inResult < 0 || inContent < 0 {
		return 0 // There is no Job to find.
	}
	return inResult - inContent
}

// wait returns the IDs of the one-off Jobs that have failed. It watches every Job from the start,
// since a TTL may leave only a moment in which to see how one ended.
func (e *Engine) wait(ctx context.Context, content *Content, result *apply.Result) (failed []string, _ error) {
	jobsCtx, cancel := context.WithTimeout(ctx, e.opts.Timeout)
	defer cancel()
	var watches sync.WaitGroup
	others, errs := &apply.Result{}, make([]error, len(content.objects))
	offset := chartCRDs(content, result)
	for i, change := range result.Changes {
		if i -= offset; i < 0 || i >= len(content.objects) || !isJob(content.objects[i]) ||
			change.Action == apply.Skip {
			others.Changes = append(others.Changes, change)
			continue
		}
		watches.Go(func() {
			if err := awaitJob(jobsCtx, e.cluster, jobRef(content.objects[i])); err != nil {
				errs[i] = fmt.Errorf("%s: %s: %w", change.Source, change.Object, err)
			}
		})
	}
	err := e.applier.Wait(ctx, others)
	watches.Wait()
	for i, id := range content.oneOffs {
		if errors.Is(errs[i], errJobFailed) {
			failed = append(failed, id)
		}
	}
	return failed, errors.Join(append(errs, err)...)
}

// ErrJobTimeout is for a Job that is still running after Options.Timeout.
var ErrJobTimeout = errors.New("it has not finished in time")

var errJobFailed = errors.New("failed")

// awaitJob waits until a Job has succeeded or is gone. For kstatus a Job that has started is ready,
// which would let the next wave begin before it fails.
func awaitJob(ctx context.Context, cluster *kube.Client, ref kube.Ref) error {
	byName := fields.OneTermEqualSelector("metadata.name", ref.Name)
	only := kube.ListOptions{Namespace: ref.Namespace, FieldSelector: byName.String()}
	exists := false
	for event, err := range cluster.Watch(ctx, ref.Resource, only) {
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			return ErrJobTimeout
		case err != nil:
			return err
		case event.Type == kube.Synced:
			if !exists {
				return nil
			}
		default:
			exists = true
			if finished, err := jobFinished(event.Object); finished || event.Type == kube.Deleted {
				return err
			}
		}
	}
	return ctx.Err()
}

// jobFinished reports whether a Job has succeeded, has failed or is suspended.
func jobFinished(u *unstructured.Unstructured) (finished bool, _ error) {
	job := &batchv1.Job{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, job); err != nil {
		return true, err
	}
	for _, condition := range job.Status.Conditions {
		switch {
		case condition.Status != corev1.ConditionTrue:
		case condition.Type == batchv1.JobFailed:
			return true, fmt.Errorf("%w: %s", errJobFailed, cmp.Or(condition.Message, condition.Reason))
		case condition.Type == batchv1.JobComplete:
			return true, nil
		}
	}
	return job.Spec.Suspend != nil && *job.Spec.Suspend, nil
}
