package bundle

import (
	"bytes"
	"slices"
	"testing"

	"github.com/pando-k8s/pando/internal/tools/release"
)

// The archive is what `make image` writes, and no registry has its image.
func TestTheOperatorsImageJoinsTheDownloads(t *testing.T) {
	t.Parallel()
	const name = "registry.example/pando:v1"
	dir, m := t.TempDir(), startMirror(t)
	var archive bytes.Buffer
	check(t, release.WriteImage(&archive, name,
		map[string]string{"amd64": write(t, dir+"/pando", program("amd64", "pando"))}))
	m.source.Mirrors["registry.example"] = m.source.Mirrors["docker.io"]
	request := Request{Images: []string{name}, ImageArchives: []string{write(t, dir+"/image.tar", archive.Bytes())}}

	b, err := build(t, request, m.source)
	check(t, err)
	if !slices.ContainsFunc(b.Platforms[0].Images, func(i Image) bool { return i.Name == name && i.Role == Addon }) {
		t.Errorf("the images are %v", b.Platforms[0].Images)
	}

	request.Archs = []string{"amd64", "arm64"}
	_, err = build(t, request, m.source)
	wantError(t, err, "for arm64 it lacks the image "+name)
	for file, reason := range map[string]string{
		dir + "/missing.tar": "no such file",
		write(t, dir+"/chart.tar", tarOf(map[string][]byte{"Chart.yaml": nil})): "has no image",
	} {
		_, err = build(t, Request{ImageArchives: []string{file}}, m.source)
		wantError(t, err, file, reason)
	}
}
