// Package bundle builds and reads the one file that contains everything that a cluster's hosts need.
//
// A bundle is a plain tar: bundle.json lists the contents, bundle.json.sha256 verifies that
// list, and blobs/sha256/ has each program and image layer once under its checksum.
// Nothing is recompressed, so that sending a part to a host is no more than a copy.
package bundle

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// FormatVersion is the newest layout that this package reads, and the one it writes.
// New fields do not raise it; a change that older readers would misread does.
const FormatVersion = 1

// Index lists a bundle's contents.
type Index struct {
	FormatVersion int        `json:"formatVersion"`
	Kubernetes    string     `json:"kubernetes"`
	Platforms     []Platform `json:"platforms"`
	// Documents are the manifests of addons that have a URL, named addons/NAME, and their other remote sources.
	Documents []File `json:"documents,omitempty"`
}

// Platform is all that hosts of one architecture need.
type Platform struct {
	Arch     string   `json:"arch"`
	Files    []File   `json:"files"`
	Images   []Image  `json:"images"`
	Versions Versions `json:"versions,omitzero"`
}

// Blob identifies content.
type Blob struct {
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
}

// File is a program, named bin/NAME, or a CNI plugin, named cni/NAME.
type File struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
}

func (f File) blob() Blob { return Blob{f.SHA256, f.Size} }

// Image is a container image for one architecture.
type Image struct {
	// Name is the reference as containerd lists it.
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Digest and MediaType are the manifest's.
	Digest    string `json:"digest"`
	MediaType string `json:"mediaType"`
	// Blobs are the manifest, the config and the layers, in that order.
	Blobs []Blob `json:"blobs"`
}

// Size is the number of bytes stored for the image.
func (i Image) Size() int64 {
	var size int64
	for _, blob := range i.Blobs {
		size += blob.Size
	}
	return size
}

// Role says what an image is for. A platform has one image in each role but Addon, and may lack HAProxy.
type Role string

// The roles.
const (
	APIServer         Role = "kube-apiserver"
	ControllerManager Role = "kube-controller-manager"
	Scheduler         Role = "kube-scheduler"
	KubeProxy         Role = "kube-proxy"
	Etcd              Role = "etcd"
	CoreDNS           Role = "coredns"
	Pause             Role = "pause"
	HAProxy           Role = "haproxy"
	Addon             Role = "addon"
)

func requiredRoles() []Role {
	return []Role{APIServer, ControllerManager, Scheduler, KubeProxy, Etcd, CoreDNS, Pause, HAProxy}
}

// repository is where the image of a required role is published.
func (r Role) repository() string {
	switch r {
	case CoreDNS:
		return "registry.k8s.io/coredns/coredns"
	case HAProxy:
		return "docker.io/library/haproxy"
	default:
		return "registry.k8s.io/" + string(r)
	}
}

func requiredFiles() []string {
	return []string{
		"bin/kubeadm", "bin/kubelet", "bin/containerd", "bin/containerd-shim-runc-v2", "bin/ctr", "bin/runc",
		"cni/bridge", "cni/host-local", "cni/loopback", "cni/portmap",
	}
}

// File returns the file of that name.
func (p *Platform) File(name string) (File, bool) {
	if i := slices.IndexFunc(p.Files, func(f File) bool { return f.Name == name }); i >= 0 {
		return p.Files[i], true
	}
	return File{}, false
}

// Image returns the image in that role.
func (p *Platform) Image(role Role) (Image, bool) {
	if i := slices.IndexFunc(p.Images, func(i Image) bool { return i.Role == role }); i >= 0 {
		return p.Images[i], true
	}
	return Image{}, false
}

// Arch turns what `uname -m` prints into the name of an architecture.
func Arch(machine string) string {
	switch machine = strings.TrimSpace(machine); machine {
	case "x86_64":
		return "amd64"
	case "aarch64":
		return "arm64"
	default:
		return machine
	}
}

// blobUse is a blob and what it belongs to.
type blobUse struct {
	Blob
	owner string
}

// blobUses lists every use of a blob.
func (x *Index) blobUses() []blobUse {
	var parts []blobUse
	for _, document := range x.Documents {
		parts = append(parts, blobUse{document.blob(), document.Name})
	}
	for _, p := range x.Platforms {
		for _, file := range p.Files {
			parts = append(parts, blobUse{file.blob(), file.Name + " for " + p.Arch})
		}
		for _, image := range p.Images {
			for _, blob := range image.Blobs {
				parts = append(parts, blobUse{blob, image.Name + " for " + p.Arch})
			}
		}
	}
	return parts
}

// Names from an index become paths and arguments on hosts.
var (
	validVersion  = regexp.MustCompile(`^v\d+\.\d+\.\d+(-[0-9A-Za-z.]+)?$`)
	validArch     = regexp.MustCompile(`^[a-z0-9]+$`)
	validFileName = regexp.MustCompile(`^(bin|cni)/\w[\w.-]*$`)
	validDocument = regexp.MustCompile(`^addons/\w[\w.-]*$`)
	validRole     = regexp.MustCompile(`^[a-z-]+$`)
	validSHA256   = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

func (x *Index) validate() error {
	if !validVersion.MatchString(x.Kubernetes) {
		return fmt.Errorf("%q is not a Kubernetes version", x.Kubernetes)
	}
	if len(x.Platforms) == 0 {
		return errors.New("it has no architecture")
	}
	for _, document := range x.Documents {
		if !validDocument.MatchString(document.Name) || document.Size > maxManifests {
			return fmt.Errorf("the manifests %q have an invalid name or are too large", document.Name)
		}
	}
	var errs []error
	seen := map[string]bool{}
	for _, p := range x.Platforms {
		if !validArch.MatchString(p.Arch) || seen[p.Arch] {
			return fmt.Errorf("the architecture %q is invalid or listed twice", p.Arch)
		}
		seen[p.Arch] = true
		if err := p.validate(x.Kubernetes); err != nil {
			errs = append(errs, fmt.Errorf("for %s %w", p.Arch, err))
		}
	}
	return errors.Join(errs...)
}

func (p *Platform) validate(kubernetes string) error {
	seen := map[string]bool{}
	for _, file := range p.Files {
		if !validFileName.MatchString(file.Name) || seen[file.Name] {
			return fmt.Errorf("the file name %q is invalid or listed twice", file.Name)
		}
		seen[file.Name] = true
	}
	for _, image := range p.Images {
		if name, err := NormalizeImage(image.Name); err != nil || name != image.Name || seen[name] {
			return fmt.Errorf("the image name %q is invalid or listed twice", image.Name)
		}
		seen[image.Name] = true
		hasManifest := len(image.Blobs) >= 2 && image.Digest == "sha256:"+image.Blobs[0].SHA256
		if !hasManifest || !validRole.MatchString(string(image.Role)) {
			return fmt.Errorf("the image %s has no manifest or no role", image.Name)
		}
	}
	missing := slices.DeleteFunc(requiredFiles(), func(name string) bool { return seen[name] })
	for _, role := range requiredRoles() {
		image, found := p.Image(role)
		if role.versioned() && image.Tag() != kubernetes {
			missing = append(missing, "the image "+role.repository()+":"+kubernetes)
		} else if !found && role != HAProxy { // which Build asks for, unless told not to
			missing = append(missing, "an image of "+role.repository())
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("it lacks %s", strings.Join(missing, ", "))
	}
	return nil
}

// versioned reports whether the role's image is tagged with the Kubernetes version.
func (r Role) versioned() bool { return strings.HasPrefix(string(r), "kube-") }
