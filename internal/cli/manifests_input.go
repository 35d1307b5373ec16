package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/internal/sops"
	"github.com/pando-k8s/pando/internal/text/shorten"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
)

// sourceFlag is -f or -k. Both add to one list, which keeps the order of the command line.
type sourceFlag struct {
	input     *manifest.Input
	kustomize bool
}

func (f sourceFlag) Set(path string) error {
	f.input.Sources = append(f.input.Sources, manifest.Source{Path: path, Kustomize: f.kustomize})
	return nil
}

func (sourceFlag) String() string { return "" }

func (f sourceFlag) Type() string {
	if f.kustomize {
		return "string"
	}
	return "stringArray"
}

// readManifests reads the job's input, if it has any.
func (a *app) readManifests(ctx context.Context, client *kube.Client, job *manifestJob,
) ([]manifest.Object, []manifest.Warning, error) {
	if len(job.input.Paths) == 0 && len(job.input.Sources) == 0 {
		return nil, nil, nil
	}
	job.input.Stdin, job.input.Decrypt = a.In, sops.Decrypt
	loaded, err := manifest.Load(ctx, job.input)
	if err != nil {
		adviseKustomize(err)
		// The readable objects may have errors that only the cluster can find. One report should list them all.
		options := apply.Options{
			Namespace: job.options.Namespace, EnforceNamespace: job.options.EnforceNamespace,
			Remedy: job.options.Remedy,
		}
		if result, more := apply.New(client, options).Estimate(ctx, loaded.Objects); result == nil {
			err = errors.Join(err, more)
		}
		return nil, nil, inputError(err)
	}
	warnings, err := checkEmptySources(loaded, job.options)
	if err != nil {
		return nil, nil, err
	}
	objects, more, err := job.withHashes(loaded.Objects)
	if err == nil && job.options.Prune {
		err = job.checkPruning(ctx, client, objects, loaded)
	}
	return objects, append(warnings, more...), err
}

func (j *manifestJob) withHashes(objects []manifest.Object) ([]manifest.Object, []manifest.Warning, error) {
	if j.dialect == "" {
		return objects, nil, nil
	}
	return manifest.AppendHashes(objects, j.dialect, j.options.Namespace)
}

// checkEmptySources refuses to prune when an input is empty, as it is after a failed render.
// Without --prune, it warns.
func checkEmptySources(loaded manifest.Loaded, options apply.Options) (warnings []manifest.Warning, _ error) {
	if options.AllowEmpty || len(loaded.EmptySources) == 0 {
		return nil, nil
	}
	problem := "the input holds no objects in " + shorten.List(loaded.EmptySources)
	if len(loaded.SkippedFolders) > 0 {
		problem += " (without -R, " + shorten.List(loaded.SkippedFolders) + " is not read)"
	}
	switch {
	case options.Prune && options.ApplySet != "":
		return nil, fmt.Errorf("%s, so --prune would delete all that set %q has from there; "+
			"check what produces it, or add --allow-empty if that is what you want", problem, options.ApplySet)
	case len(loaded.Objects) == 0 && !options.Prune:
		return nil, errors.New(problem)
	}
	for _, name := range loaded.EmptySources {
		warnings = append(warnings,
			manifest.Warning{Position: manifest.Position{File: name}, Message: "it holds no objects"})
	}
	return warnings, nil
}

// checkPruning refuses to prune what may be missing from the input by mistake: an object of a subfolder that was
// not read, and anything at all beside a blank file. It asks the cluster only if the input has one of those.
func (j *manifestJob) checkPruning(ctx context.Context, client *kube.Client, objects []manifest.Object,
	loaded manifest.Loaded,
) error {
	unread := j.objectsIn(ctx, loaded.SkippedFolders)
	hasBlankFile := len(loaded.BlankFiles) > 0 && !j.options.AllowEmpty
	if len(unread) == 0 && !hasBlankFile {
		return nil
	}
	estimate, err := apply.New(client, j.options).Estimate(ctx, objects)
	if err != nil {
		return inputError(err)
	}
	for _, change := range estimate.Changes {
		if change.Action != apply.Delete {
			continue
		}
		if folder := unread.folderOf(change.Object); folder != "" {
			return fmt.Errorf("--prune would delete %s, which is in the subfolder %s; "+
				"add -R to read subfolders, or remove it from there to have it pruned", change.Object, folder)
		}
		if hasBlankFile {
			return fmt.Errorf("--prune would delete %s, which may be missing only because %s is empty; "+
				"check what writes that file, remove it, or add --allow-empty", change.Object,
				shorten.List(loaded.BlankFiles))
		}
	}
	return nil
}

// unreadObjects maps each ID that an object of an unread folder may have, without the apiVersion, to that folder.
type unreadObjects map[apply.ObjectID]string

// objectsIn reads what -R would have added. Errors are ignored, since such a folder may contain anything.
func (j *manifestJob) objectsIn(ctx context.Context, folders []string) unreadObjects {
	unread := unreadObjects{}
	for _, folder := range folders {
		objects, _ := manifest.Read(ctx,
			manifest.Input{Paths: []string{folder}, Recursive: true, Decrypt: sops.Decrypt})
		for _, list := range slices.Clone(objects) {
			if strings.HasSuffix(list.GetKind(), "List") {
				items, _ := list.Items()
				objects = append(objects, items...)
			}
		}
		hashed, _, _ := j.withHashes(objects)
		for _, o := range slices.Concat(objects, hashed) {
			unread[apply.ObjectID{Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName()}] = folder
			if o.GetNamespace() == "" {
				unread[apply.ObjectID{Kind: o.GetKind(), Namespace: j.options.Namespace, Name: o.GetName()}] = folder
			} else { // the namespace of a cluster-scoped object is ignored
				unread[apply.ObjectID{Kind: o.GetKind(), Name: o.GetName()}] = folder
			}
		}
	}
	return unread
}

func (u unreadObjects) folderOf(id apply.ObjectID) string {
	id.APIVersion = ""
	return u[id]
}

// inputError introduces the errors in the input by saying that nothing was changed.
func inputError(err error) error {
	if _, inInput := errors.AsType[*manifest.Error](err); inInput {
		return fmt.Errorf("the input has errors, so nothing was changed:\n%w", shorten.JoinErrors(err))
	}
	return err
}
