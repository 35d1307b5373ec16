// Package compat_test compares the public Go API, the commands and the resources with a baseline.
// Each line of a file in testdata is a promise to users. `make promises` adds lines, and never removes one.
package compat_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/pando-k8s/pando/internal/cli"
	"github.com/pando-k8s/pando/internal/tools/reference"
)

var record = flag.Bool("record", false, "add new promises to the baseline")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func beyond(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		return line == "" || slices.Contains(others, line)
	})
}

func TestPromises(t *testing.T) {
	for name, offered := range map[string][]string{"go": goAPI(t), "commands": commands(), "resources": resources(t)} {
		path := "testdata/" + name + ".txt"
		text, err := os.ReadFile(path)
		must(t, err)
		promised := strings.Split(string(text), "\n")
		if broken := beyond(promised, offered); len(broken) > 0 {
			t.Errorf("these promises of %s are broken:\n%s", path, strings.Join(broken, "\n"))
		}
		if fresh := beyond(offered, promised); *record {
			all := slices.Sorted(slices.Values(beyond(append(promised, fresh...), nil)))
			must(t, os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o644))
		} else if len(fresh) > 0 {
			t.Errorf("these are new; if they are to be supported for good, run `make promises`:\n%s",
				strings.Join(fresh, "\n"))
		}
	}
}

func commands() (lines []string) {
	for _, cmd := range reference.Commands(cli.NewCommand(cli.Streams{})) {
		lines = append(lines, cmd.CommandPath())
		for _, alias := range cmd.Aliases {
			lines = append(lines, cmd.CommandPath()+" alias "+alias)
		}
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			name := cmd.CommandPath() + " --" + flag.Name
			lines = append(lines,
				fmt.Sprintf("%s default %q, alone %q", name, reference.Default(flag), flag.NoOptDefVal))
			for value := range strings.SplitSeq(flag.Value.Type(), "|") {
				lines = append(lines, name+" takes "+value)
			}
			if flag.Shorthand != "" {
				lines = append(lines, name+" is -"+flag.Shorthand)
			}
		})
	}
	return lines
}

func resources(t *testing.T) (lines []string) {
	crds, err := reference.CRDs()
	must(t, err)
	for _, crd := range crds {
		for _, name := range append(crd.Spec.Names.ShortNames, crd.Spec.Names.Kind, string(crd.Spec.Scope)) {
			lines = append(lines, crd.Name+" is "+name)
		}
		for _, version := range crd.Spec.Versions {
			prefix, schema := crd.Name+"/"+version.Name, version.Schema.OpenAPIV3Schema
			lines = append(lines, fmt.Sprintf("%s served %t, requires %s%s", prefix, version.Served, schema.Required,
				rules(schema.XValidations)))
			for _, field := range reference.Fields(schema) {
				lines = append(lines, prefix+" "+field.Path+" "+field.Type+limits(field))
				for _, choice := range field.Enum {
					lines = append(lines, fmt.Sprintf("%s %s takes %s", prefix, field.Path, choice.Raw))
				}
			}
		}
	}
	return lines
}

func limits(f reference.Field) string {
	text := limit("min", f.Minimum) + limit("max", f.Maximum) + limit("minLength",
		f.MinLength) + limit("maxLength", f.MaxLength) +
		limit("minItems", f.MinItems) + limit("maxItems", f.MaxItems) + limit("list", f.XListType)
	if required := f.JSONSchemaProps.Required; len(required) > 0 {
		text += fmt.Sprint(" requires=", required)
	}
	if f.Default != nil {
		text += " default=" + string(f.Default.Raw)
	}
	if f.Pattern != "" {
		text += " pattern=" + f.Pattern
	}
	if len(f.Enum) > 0 {
		text += " enum"
	}
	return text + rules(f.XValidations)
}

// rules are part of their field's line, so that one more rule counts as a break.
func rules(validations apiextensionsv1.ValidationRules) (text string) {
	for _, validation := range validations {
		text += fmt.Sprintf(" rule=%q", validation.Rule)
	}
	return text
}

func limit[T any](name string, value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprintf(" %s=%v", name, *value)
}
