package parts

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/pando-k8s/pando/internal/cluster/bundle"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

const networkModule = "lab-network"

// The Go modules whose files the network's scenarios read.
const (
	metalLBModule       = "go.universe.tf/metallb"
	flannelModule       = "github.com/flannel-io/flannel"
	MetricsServerModule = "sigs.k8s.io/metrics-server"
	LocalPathModule     = "github.com/rancher/local-path-provisioner"
)

// ImageSet returns a folder of image archives that only some scenarios need.
type ImageSet func(context.Context) (string, error)

// NetworkBundle returns a bundle that also has MetalLB's CRDs, the images that spec.network needs, and any others.
func NetworkBundle(ctx context.Context, version string, more ...ImageSet) (string, error) {
	base, err := Folder(ctx, version)
	if err != nil {
		return "", err
	}
	folders := []string{base}
	for _, set := range append([]ImageSet{networkImages}, more...) {
		folder, err := set(ctx)
		if err != nil {
			return "", err
		}
		folders = append(folders, folder)
	}
	request := bundle.Request{Kubernetes: version}
	if request.Documents, err = metalLBCRDs(ctx); err != nil {
		return "", err
	}
	dir, err := Cached("bundle-network-"+version, folders, func(dir string) error {
		from := filepath.Join(dir, "from")
		defer os.RemoveAll(from)
		for _, folder := range folders {
			if err := Run(ctx, "cp", "--archive", "--link", folder+"/.", from); err != nil {
				return err
			}
		}
		return bundle.Build(ctx, request, bundle.Source{Dir: from}, filepath.Join(dir, "bundle.tar"))
	})
	return filepath.Join(dir, "bundle.tar"), err
}

// metalLBCRDs takes them from the Go module. Pando finds them in a bundle only if they have the digests that it pins.
func metalLBCRDs(ctx context.Context) ([]bundle.NamedText, error) {
	source, err := ModuleSource(ctx, metalLBModule)
	if err != nil {
		return nil, err
	}
	var documents []bundle.NamedText
	for _, file := range versions.MetalLBCRDs() {
		text, err := os.ReadFile(filepath.Join(source, file.Path))
		if err != nil {
			return nil, err
		}
		documents = append(documents, bundle.NamedText{Name: filepath.Base(file.Path), Text: text})
	}
	return documents, nil
}

// ModuleSource returns the folder of a Go module that tools/lab-network requires.
func ModuleSource(ctx context.Context, path string) (string, error) {
	root, err := repositoryRoot(ctx)
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, "go", "mod", "download", "-json", path)
	cmd.Dir = filepath.Join(root, "tools", networkModule)
	output, err := Output(cmd)
	if err != nil {
		return "", err
	}
	var module struct{ Dir string }
	err = json.Unmarshal([]byte(output), &module)
	return module.Dir, err
}

// networkTool builds packages of tools/lab-network.
func networkTool(ctx context.Context, packages ...string) (string, error) {
	return goTool{module: networkModule, args: append([]string{noDebugInfo}, packages...)}.build(ctx)
}

var unusedFlannelBackends = regexp.MustCompile(`(?m)^.*/pkg/backend/(udp|tencentvpc)"\n`)

// flannel builds flanneld from a copy of its main.go that imports two backends fewer.
func flannel(ctx context.Context) (string, error) {
	source, err := ModuleSource(ctx, flannelModule)
	if err != nil {
		return "", err
	}
	copied, err := Cached("flannel-main", []string{source, unusedFlannelBackends.String()}, func(dir string) error {
		text, err := os.ReadFile(source + "/main.go")
		if err != nil {
			return err
		}
		return os.WriteFile(dir+"/flanneld.go", unusedFlannelBackends.ReplaceAll(text, nil), 0o644)
	})
	if err != nil {
		return "", err
	}
	dir, err := networkTool(ctx, copied+"/flanneld.go")
	return dir + "/flanneld", err
}

func networkImages(ctx context.Context) (string, error) {
	debian, err := debianPrograms(ctx)
	if err != nil {
		return "", err
	}
	flanneld, err := flannel(ctx)
	if err != nil {
		return "", err
	}
	built, err := networkTool(ctx, metalLBModule+"/controller", metalLBModule+"/speaker",
		"sigs.k8s.io/kube-network-policies/cmd/kube-network-policies/standard")
	if err != nil {
		return "", err
	}
	overlay := withBusybox(debian, image{name: versions.FlannelImage, programs: map[string]string{
		"opt/bin/flanneld": flanneld, "usr/sbin/nft": debian + "/usr/sbin/nft",
	}})
	return saveImages("network", debian,
		richImage{image: overlay},
		richImage{image: only(versions.NetworkPoliciesImage, "bin/netpol", built+"/standard")},
		richImage{image: only(versions.MetalLBControllerImage, "controller", built+"/controller")},
		richImage{image: only(versions.MetalLBSpeakerImage, "speaker", built+"/speaker")})
}

// RecipeImages are those of examples/cluster-recipes.yaml.
func RecipeImages(ctx context.Context) (string, error) {
	debian, err := debianPrograms(ctx)
	if err != nil {
		return "", err
	}
	built, err := networkTool(ctx, MetricsServerModule+"/cmd/metrics-server", LocalPathModule)
	if err != nil {
		return "", err
	}
	const provisioner = "local-path-provisioner"
	return saveImages("recipes", debian,
		richImage{image: only("registry.k8s.io/metrics-server/metrics-server:v0.9.0", "metrics-server",
			built+"/metrics-server")},
		richImage{image: only("docker.io/rancher/"+provisioner+":v0.0.37", "usr/bin/"+provisioner,
			built+"/"+provisioner)},
		richImage{image: withBusybox(debian, image{name: "docker.io/library/busybox:1.37"})})
}

// only returns an image that runs one program.
func only(name, path, program string) image {
	return image{name: name, entrypoint: "/" + path, programs: map[string]string{path: program}}
}

func saveImages(name, debian string, images ...richImage) (string, error) {
	return Cached("images-"+name, []string{fmt.Sprint(debian, images), imageWriter}, func(dir string) error {
		for i, image := range images {
			if err := image.save(fmt.Sprintf("%s/%s-%d.tar", dir, name, i), debian); err != nil {
				return fmt.Errorf("image %s: %w", image.name, err)
			}
		}
		return nil
	})
}
