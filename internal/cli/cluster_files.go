package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/pflag"

	"github.com/pando-k8s/pando/internal/addon"
	"github.com/pando-k8s/pando/internal/cluster/resolve"
	"github.com/pando-k8s/pando/manifest"
)

// clusterFiles are the files that make up a Cluster.
type clusterFiles struct {
	file, hosts string
	secrets     []string
}

func (f *clusterFiles) addFileFlags(flags *pflag.FlagSet) {
	flags.StringVarP(&f.file, "filename", "f", "", "the file that holds the Cluster, or - for standard input")
	flags.StringVar(&f.hosts, "hosts", "",
		"a file with more hosts, as terraform output -json prints the output named hosts, or - for standard input")
	addSecretsFlag(flags, &f.secrets)
}

// read also returns all the objects of --secrets.
func (f *clusterFiles) read(ctx context.Context, a *app) (input resolve.Input, given []manifest.Object, err error) {
	switch {
	case f.file == "":
		return input, nil, errors.New("name the Cluster's file with -f")
	case f.file == "-" && f.hosts == "-":
		return input, nil, errors.New("-f and --hosts cannot both read standard input")
	}
	if input.File, err = readText(f.file, a.In); err != nil {
		return input, nil, err
	}
	if f.hosts != "" {
		if input.Hosts, err = readText(f.hosts, a.In); err != nil {
			return input, nil, fmt.Errorf("--hosts: %w", err)
		}
	}
	if given, err = a.readSecrets(ctx, f.secrets); err != nil {
		return input, nil, err
	}
	input.Secrets = resolve.Secrets{}
	for _, object := range given {
		if _, earlier := input.Secrets[object.GetName()]; earlier || object.GetKind() != "Secret" {
			continue
		}
		if input.Secrets[object.GetName()], err = addon.DataOf(object.Unstructured); err != nil {
			return input, nil, &manifest.Error{Position: object.Position, Err: err}
		}
	}
	return input, given, nil
}

func readText(name string, stdin io.Reader) (resolve.Text, error) {
	if name == "-" {
		data, err := io.ReadAll(stdin)
		return resolve.Text{Name: "stdin", Data: data}, err
	}
	data, err := os.ReadFile(name)
	return resolve.Text{Name: name, Data: data}, err
}
