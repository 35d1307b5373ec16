package bundle

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// ociArchive is what `ctr images export` writes, as files.
func ociArchive(t *testing.T, name string, index v1.ImageIndex) map[string][]byte {
	t.Helper()
	dir := t.TempDir()
	check(t, must(layout.Write(dir, empty.Index)).AppendIndex(index,
		layout.WithAnnotations(map[string]string{containerdName: name})))
	files := map[string][]byte{"index.json": must(os.ReadFile(dir + "/index.json"))}
	for _, blob := range must(filepath.Glob(dir + "/blobs/sha256/*")) {
		files[blobFolder+filepath.Base(blob)] = must(os.ReadFile(blob))
	}
	return files
}

// dockerArchive is what an older `docker save` writes, with an uncompressed layer.
func dockerArchive(names []string, layer []byte) map[string][]byte {
	return map[string][]byte{
		"manifest.json": must(
			json.Marshal([]dockerImage{{Config: "c.json", RepoTags: names, Layers: []string{"1/layer.tar"}}})),
		"c.json": fmt.Appendf(nil,
			`{"os":"linux","architecture":"amd64","rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}`,
			blobOf(layer).SHA256),
		"1/layer.tar": layer,
	}
}

func TestAFolderInAnyLayout(t *testing.T) {
	dir := testFolder(t, "amd64")
	check(t, os.RemoveAll(dir+"/amd64/cni"))
	check(t, os.Rename(dir+"/amd64/bin/runc", dir+"/runc.amd64"))
	for name, content := range officialFiles("amd64") {
		if base := filepath.Base(name); slices.Contains([]string{"cni", "cri"}, base[:3]) {
			write(t, filepath.Join(dir, "downloads", base), content)
		}
	}
	write(t, dir+"/notes.txt", []byte("not ours"))
	write(t, dir+"/chart.tgz", gzipped(tarOf(map[string][]byte{"Chart.yaml": nil})))
	write(t, dir+"/._kubeadm.tar", []byte("left by macOS"))
	write(t, dir+"/old.tar.gz",
		gzipped(tarOf(dockerArchive([]string{"busybox:1.37", "registry.k8s.io/kube-proxy-amd64:v1.30.0"}, tarOf(nil)))))
	partial := ociArchive(t, "quay.example/cni/agent:v2", testIndex(t, "agent", "arm64", "amd64"))
	delete(partial, blobFolder+must(testImage(t, "arm64", "agent").Digest()).Hex)
	write(t, dir+"/agent.tar", tarOf(partial))

	b, err := build(t, Request{Images: []string{"busybox:1.37"}}, Source{Dir: dir})
	check(t, err)
	var extra []string
	for _, file := range b.Platforms[0].Files {
		if !slices.Contains(requiredFiles(), file.Name) {
			extra = append(extra, file.Name)
		}
	}
	for _, image := range b.Platforms[0].Images {
		if image.Role == Addon {
			extra = append(extra, image.Name)
		}
	}
	want := []string{"bin/crictl", "cni/macvlan", "docker.io/library/busybox:1.37", "quay.example/cni/agent:v2",
		"registry.k8s.io/kube-proxy:v1.30.0"}
	if diff := cmp.Diff(want, extra); diff != "" || len(b.Platforms) != 1 {
		t.Error(diff, len(b.Platforms))
	}
}

func TestAFolderTellsItsVersions(t *testing.T) {
	dir := testFolder(t, "amd64")
	check(t, os.RemoveAll(dir+"/amd64/cni"))
	const plugins = "/github/containernetworking/plugins/releases/download/v1.10.0/cni-plugins-linux-amd64-v1.10.0.tgz"
	write(t, filepath.Join(dir, filepath.Base(plugins)), officialFiles("amd64")[plugins])
	b := must(build(t, Request{Components: Components{Runc: "v1.5.3"}}, Source{Dir: dir}))
	if got, want := b.Platforms[0].Versions, (Versions{Runc: "1.5.3", CNIPlugins: "1.10.0"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	_, err := build(t, Request{Components: Components{CNIPlugins: "1.9.1"}}, Source{Dir: dir})
	wantError(t, err, "it has cni-plugins 1.10.0, and 1.9.1 is asked for")
}

func TestBadFoldersAreRefused(t *testing.T) {
	damagedOCI := ociArchive(t, "example.com/app:1", testIndex(t, "app", "amd64"))
	damagedOCI[blobFolder+must(must(testImage(t, "amd64", "app").Layers())[1].Digest()).Hex][20]++
	damagedDocker := dockerArchive([]string{"app:1"}, tarOf(nil))
	damagedDocker["1/layer.tar"] = []byte("other")
	for _, c := range []struct {
		name    string
		request Request
		file    string
		content []byte
		want    string
	}{
		{"another architecture", Request{Archs: []string{"arm64"}}, "", nil,
			"for arm64 it lacks bin/kubeadm, bin/kubelet"},
		{"an unknown architecture", Request{Archs: []string{"s390x"}}, "", nil, "amd64 and arm64"},
		{"another version", Request{Kubernetes: "v1.33.4"}, "", nil, "bin/kubeadm: it is not of Kubernetes v1.33.4"},
		{"a version that starts like it", Request{}, "amd64/bin/kubelet", append(program("amd64", ""), '0'),
			"bin/kubelet: it is not of Kubernetes v1.34.3"},
		{"another etcd than the pinned one", Request{Components: Components{Etcd: "3.6.11-0"}}, "", nil,
			"and the tag 3.6.11-0 is asked for"},
		{"no version", Request{Kubernetes: "1.34"}, "", nil, "such as v1.37.3"},
		{"a missing addon image", Request{Images: []string{"nginx"}}, "", nil,
			"lacks the image docker.io/library/nginx:latest"},
		{"no images", Request{}, "amd64/images.tar", tarOf(nil), "the image registry.k8s.io/kube-apiserver:v1.34.3"},
		{"an error page", Request{}, "amd64/bin/ctr", []byte("<html>"), "bin/ctr: it is not a Linux program"},
		{"two of a program", Request{}, "runc", program("amd64", "older"), "another bin/runc"},
		{"a wrong checksum", Request{}, "amd64/bin/kubelet.sha256", []byte(blobOf(nil).SHA256),
			"kubelet: it does not match the checksum"},
		{"a nameless image", Request{}, "x.tar", tarOf(dockerArchive(nil, nil)), "x.tar: an image in it has no name"},
		{"a damaged OCI archive", Request{}, "x.tar", tarOf(damagedOCI), "x.tar is damaged"},
		{"a damaged Docker archive", Request{}, "x.tar", tarOf(damagedDocker), "x.tar: it is damaged"},
		{"half an archive", Request{}, "crictl-1.tgz",
			gzipped(tarOf(map[string][]byte{"crictl": program("amd64", "")}))[:60], "unexpected EOF"},
		{"two etcds", Request{Components: Components{Etcd: "0"}}, "x.tar",
			tarOf(dockerArchive([]string{"registry.k8s.io/etcd:3.5.0"}, nil)), "it has both registry.k8s.io/etcd:"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := testFolder(t, "amd64")
			if c.file != "" {
				write(t, filepath.Join(dir, c.file), c.content)
			}
			_, err := build(t, c.request, Source{Dir: dir})
			wantError(t, err, c.want)
		})
	}
}

func TestAFailedBuildKeepsTheOldFile(t *testing.T) {
	path := write(t, t.TempDir()+"/bundle.tar", []byte("old"))
	wantError(t, Build(t.Context(), Request{Kubernetes: version}, Source{Dir: t.TempDir()}, path), "lacks")
	if got := must(os.ReadFile(path)); !bytes.Equal(got, []byte("old")) {
		t.Errorf("the file holds %q", got)
	}
}

func TestNormalizeImage(t *testing.T) {
	digest := "@sha256:" + blobOf(nil).SHA256
	for reference, want := range map[string]string{
		"nginx":                      "docker.io/library/nginx:latest",
		"index.docker.io/nginx:1":    "docker.io/library/nginx:1",
		"flannel/flannel:v1":         "docker.io/flannel/flannel:v1",
		"localhost/a":                "localhost/a:latest",
		"registry:5000/a/b":          "registry:5000/a/b:latest",
		"quay.io/a/b:v1.2" + digest:  "quay.io/a/b" + digest,
		"https://quay.io/a":          "",
		"Nginx":                      "",
		"a b":                        "",
		"{{ .Values.image }}:latest": "",
	} {
		if got, err := NormalizeImage(reference); got != want || (err != nil) != (want == "") {
			t.Errorf("NormalizeImage(%q) = %q, %v; want %q", reference, got, err, want)
		}
	}
}

func TestImagesIn(t *testing.T) {
	var objects []*unstructured.Unstructured
	for _, text := range []string{
		`{kind: CronJob, spec: {jobTemplate: {spec: {template: {spec: {initContainers: [{image: busybox}], ` +
			`containers: [{image: "a.example/b:1"}]}}}}}}`,
		`{kind: Pod, spec: {containers: [{image: "docker.io/library/busybox:latest"}, {name: none}]}}`,
		`{kind: Profile, spec: {image: avatar.png}}`,
	} {
		object := new(unstructured.Unstructured)
		check(t, yaml.Unmarshal([]byte(text), &object.Object))
		objects = append(objects, object)
	}
	if diff := cmp.Diff([]string{"a.example/b:1", "docker.io/library/busybox:latest"},
		ImagesIn(objects...)); diff != "" {
		t.Error(diff)
	}
}
