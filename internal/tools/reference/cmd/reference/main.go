// Command reference writes docs/reference and api/schemas. `make generate` runs it at the top of the checkout.
package main

import (
	"errors"
	"log"
	"os"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cli"
	"github.com/pando-k8s/pando/internal/tools/reference"
)

func main() {
	crds, err := reference.CRDs()
	faults := []error{err, os.WriteFile("docs/reference/commands.md",
		[]byte(reference.CommandsPage(cli.NewCommand(cli.Streams{}))), 0o644)}
	for _, crd := range crds {
		name := crd.Spec.Names.Singular
		faults = append(faults, os.WriteFile("docs/reference/"+name+".md", []byte(reference.Page(crd)), 0o644))
		if crd.Spec.Group == v1alpha1.GroupVersion.Group {
			schema, err := reference.Schema(crd)
			faults = append(faults, err, os.WriteFile("api/schemas/"+name+".json", schema, 0o644))
		}
	}
	if err := errors.Join(faults...); err != nil {
		log.Fatal(err)
	}
}
