package chart

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"path"

	"helm.sh/helm/v4/pkg/ignore"

	"github.com/pando-k8s/pando/internal/addon/tree"
)

// readFromTree is Loader.read for a folder or an archive in a tree.
func readFromTree(t *tree.Tree, location string) (files []File, folder string, _ error) {
	if data, ok := t.File(location); ok {
		files, err := readArchive(data)
		return files, "", err
	}
	if err := t.Check(location); err != nil {
		return nil, "", err
	}
	if _, ok := t.File(path.Join(location, "Chart.yaml")); !ok {
		return nil, "", errors.New("the source has no Chart.yaml there")
	}
	text, _ := t.File(path.Join(location, ignore.HelmIgnore))
	rules, err := ignore.Parse(bytes.NewReader(text))
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", ignore.HelmIgnore, err)
	}
	rules.AddDefaults()
	for _, name := range t.Below(location) {
		if data, _ := t.File(path.Join(location, name)); !isIgnored(rules, name) {
			files = append(files, File{name, bytes.TrimPrefix(data, []byte("\ufeff"))})
		}
	}
	return files, location, nil
}

// isIgnored reports whether the rules leave out a file, or a folder that it is in.
func isIgnored(rules *ignore.Rules, name string) bool {
	for kind := byte(tar.TypeReg); name != "."; name, kind = path.Dir(name), tar.TypeDir {
		if rules.Ignore(name, (&tar.Header{Name: name, Typeflag: kind}).FileInfo()) {
			return true
		}
	}
	return false
}
