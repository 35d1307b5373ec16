package cli

import (
	"errors"
	"fmt"

	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
	"github.com/pando-k8s/pando/internal/download"
	"github.com/pando-k8s/pando/internal/text/shorten"
	"github.com/pando-k8s/pando/manifest"
)

// remedyFor returns the command's advice for an error of a package that the operator uses too, or "".
// Those packages name no flags, because the operator has other ones.
func remedyFor(err error) string {
	if limited, ok := errors.AsType[*bundle.RateLimitError](err); ok {
		return fmt.Sprintf("or raise the limit with `docker login`, or use --mirror %s=URL", limited.Registry)
	}
	if ambiguous, ok := errors.AsType[*bundle.AmbiguousImageError](err); ok {
		return fmt.Sprintf("choose with --component %s=TAG", ambiguous.Role)
	}
	_, staleHostKey := errors.AsType[*ssh.StaleHostKeyError](err)
	switch {
	case staleHostKey:
		return "then pass --accept-new-host-keys"
	case errors.Is(err, ssh.ErrUnknownHostKey):
		return "or check it and pass --accept-new-host-keys"
	case errors.Is(err, ssh.ErrAuth):
		return "name the right key with --ssh-key, or add it to the agent"
	case download.IsUnreachable(err):
		return "without a way to that site, use a bundle that `pando bundle build` made elsewhere, " +
			"or with --mirror or --from"
	}
	return ""
}

// adviseKustomize adds the flag to each error of manifest.Load that is about a kustomization given to -f.
func adviseKustomize(err error) {
	errs, _ := shorten.Errors(err)
	for _, err := range errs {
		if located, ok := errors.AsType[*manifest.Error](err); ok && errors.Is(err, manifest.ErrKustomization) {
			located.Err = fmt.Errorf("%w; give its folder to -k", located.Err)
		}
	}
}
