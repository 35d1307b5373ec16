package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pando-k8s/pando/kube"
)

func objectCommands(a *app) []*cobra.Command {
	return []*cobra.Command{newGetCommand(a), newCreateCommand(a), newReplaceCommand(a), newPatchCommand(a)}
}

// typeAndName accepts the arguments TYPE [NAME].
func typeAndName(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0 || args[0] == "":
		return fmt.Errorf("name a type, such as deployments; see '%s --help'", cmd.CommandPath())
	case len(args) > 2:
		return fmt.Errorf("expected a type and at most one name, but got %d arguments; see '%s --help'",
			len(args), cmd.CommandPath())
	case len(args) == 2 && args[1] == "":
		return errors.New("the name is empty")
	default:
		return nil
	}
}

var endsInVersion = regexp.MustCompile(`(^|/)v\d[^./]*$`)

// splitSlashedName turns kubectl's single argument TYPE/NAME into two. It suits the commands
// in which TYPE/SUBRESOURCE would need a name after it.
func splitSlashedName(args []string) []string {
	i := strings.LastIndex(args[0], "/")
	if len(args) == 1 && i > 0 && i < len(args[0])-1 && !endsInVersion.MatchString(args[0][:i]) {
		return []string{args[0][:i], args[0][i+1:]}
	}
	return args
}

// objectTarget is what TYPE [NAME], --subresource and --namespace point at.
type objectTarget struct {
	client *kube.Client
	kube.Ref
	namespaceIsExplicit bool
}

func (a *app) findObjectTarget(ctx context.Context, args []string, subresource string) (*objectTarget, error) {
	var (
		t   objectTarget
		err error
	)
	if t.client, err = a.connection.client(); err != nil {
		return nil, err
	}
	if t.Namespace, t.namespaceIsExplicit, err = a.connection.namespace(); err != nil {
		return nil, err
	}
	if len(args) > 1 {
		t.Name = args[1]
	}
	name := args[0]
	if subresource != "" {
		name += "/" + subresource
	}
	t.Resource, err = t.client.Resolve(ctx, name)
	return &t, err
}
