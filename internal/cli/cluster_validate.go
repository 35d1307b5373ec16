package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/converge"
	"github.com/pando-k8s/pando/internal/cluster/host"
	"github.com/pando-k8s/pando/internal/cluster/validate"
	"github.com/pando-k8s/pando/manifest"
)

func newClusterValidateCommand(a *app) *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:   "validate -f FILE",
		Short: "Check a Cluster's file, and connect nowhere",
		Long: `List every error in a Cluster's file with its line: unknown fields, bad values, flags and feature gates that
its release rejects, and errors in the manifests of its addons. No host is contacted, and no URL is fetched.`,
		Example: "  pando cluster validate -f cluster.yaml",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			file, err := openClusterFile(name, a.In)
			if err != nil {
				return err
			}
			resolved, err := file.declare(converge.Lint)
			if err != nil {
				return err
			}
			printProblems(a.ErrOut, "note", resolved.Spec.WarningsAt(time.Now()))
			fmt.Fprintf(a.Out, "Cluster %s is valid.\n", resolved.Spec.Name)
			return nil
		},
	}
	cmd.Flags().StringVarP(&name, "filename", "f", "", "the file that holds the Cluster, or - for standard input")
	return cmd
}

// clusterFile is the text of a Cluster.
type clusterFile struct {
	name string
	data []byte
}

func openClusterFile(name string, stdin io.Reader) (file clusterFile, err error) {
	switch file.name = name; name {
	case "":
		err = errors.New("name the Cluster's file with -f")
	case "-":
		file.name = "stdin"
		file.data, err = io.ReadAll(stdin)
	default:
		file.data, err = os.ReadFile(name)
	}
	return file, err
}

// declare decodes and checks the Cluster, and reports all errors at once, each with its line.
func (f clusterFile) declare(check func(*v1alpha1.Cluster) (*host.ResolvedSpec, error)) (*host.ResolvedSpec, error) {
	var declared v1alpha1.Cluster
	undecoded := manifest.Decode(f.name, f.data, &declared)
	var whole json.RawMessage
	if undecoded != nil && (manifest.Decode(f.name, f.data, &whole) != nil || !decodeWhatFits(whole, &declared)) {
		return nil, undecoded
	}
	if undecoded == nil && reflect.ValueOf(declared).IsZero() {
		return nil, fmt.Errorf("%s is empty; it must hold a Cluster", f.name)
	}
	resolved, err := check(&declared)
	faults, _ := errors.AsType[validate.Errors](err)
	line := func(fault validate.Error) int { return manifest.Locate(f.name, f.data, fault.Path...).Line }
	slices.SortStableFunc(faults, func(a, b validate.Error) int { return line(a) - line(b) })
	errs := []error{undecoded}
	for _, fault := range faults {
		// A value that is misspelled or did not fit has been left out, and would be reported again as missing.
		if at := manifest.Locate(f.name, f.data, fault.Path...); !hasErrorAt(undecoded, at) || isText(whole, fault.Path) {
			errs = append(errs, &manifest.Error{Position: at, Err: validate.Errors{fault}})
		}
	}
	return resolved, errors.Join(errs...)
}

// decodeWhatFits skips unknown fields and values of the wrong type. It reports whether the file holds a Cluster at all.
func decodeWhatFits(whole json.RawMessage, into *v1alpha1.Cluster) bool {
	var parts struct {
		Spec map[string]json.RawMessage `json:"spec"`
	}
	if utiljson.Unmarshal(whole, &parts) != nil {
		return false
	}
	// The errors are those that Decode has reported. One such as a bad duration ends a call, so each field gets its own.
	_ = utiljson.Unmarshal(whole, into)
	for name, value := range parts.Spec {
		field, _ := json.Marshal(map[string]json.RawMessage{name: value})
		_ = utiljson.Unmarshal(field, &into.Spec)
	}
	return into.Kind == "Cluster"
}

func hasErrorAt(err error, at manifest.Position) bool {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return slices.ContainsFunc(joined.Unwrap(), func(err error) bool { return hasErrorAt(err, at) })
	}
	located, ok := errors.AsType[*manifest.Error](err)
	return ok && located.Position == at
}

// isText reports whether a JSON document has a string at path.
func isText(value json.RawMessage, path validate.Path) bool {
	for _, key := range path {
		var fields map[string]json.RawMessage
		var items []json.RawMessage
		if i, err := strconv.Atoi(key); err == nil && json.Unmarshal(value, &items) == nil && i < len(items) {
			value = items[i]
		} else if json.Unmarshal(value, &fields) == nil {
			value = fields[key]
		} else {
			return false
		}
	}
	return bytes.HasPrefix(value, []byte(`"`))
}
