package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// OS is what a host's os-release file says.
type OS struct {
	ID, Variant, Version, Name string
	// Like lists the distributions that it is derived from.
	Like []string
}

// distribution is all that Pando does differently between Linux distributions. What it installs is the same on
// all of them, and security modules and firewalls are detected on each host, so only limits and advice are left.
type distribution struct {
	// ids are the values of ID, or else of ID_LIKE, that select it.
	ids []string
	// oldest has the oldest major version that can be a node, by ID.
	oldest map[string]int
	// install is the command that installs packages, and modules the package with the kernel's network modules.
	install, modules string
	// packages names the package of a program, where that is not the program's own name.
	packages map[string]string
}

var distributions = []distribution{
	{
		ids: []string{"ubuntu"}, oldest: map[string]int{"ubuntu": 20},
		install: "apt-get install", modules: "linux-modules-extra-$(uname -r)", packages: debianPackages,
	},
	{
		ids: []string{"debian", "raspbian"}, oldest: map[string]int{"debian": 11, "raspbian": 11},
		install: "apt-get install", modules: "linux-image-$(uname -r)", packages: debianPackages,
	},
	{
		ids:     []string{"rhel", "centos", "fedora", "rocky", "almalinux", "ol", "amzn"},
		oldest:  map[string]int{"rhel": 8, "centos": 8, "ol": 8, "amzn": 2023},
		install: "dnf install", modules: "kernel-modules-extra-$(uname -r)",
		packages: map[string]string{"ip": "iproute"},
	},
	{
		ids: []string{"suse", "sles", "opensuse"}, oldest: map[string]int{"sles": 15},
		install: "zypper install", modules: "kernel-default",
	},
}

var (
	debianPackages = map[string]string{"mount": "mount", "umount": "mount", "losetup": "mount"}
	commonPackages = map[string]string{
		"flock": "util-linux", "unshare": "util-linux", "find": "findutils", "restorecon": "policycoreutils",
		"ip": "iproute2", "mount": "util-linux", "umount": "util-linux", "losetup": "util-linux",
		FirewallTool: "nftables",
	}
)

// FirewallTool is the name in Facts.MissingTools of either program that can set up NAT.
const FirewallTool = "nft or iptables"

// unsupported says why a distribution cannot be a node, by its ID or its VARIANT_ID.
var unsupported = map[string]string{
	"flatcar":          "its /usr is read-only, and it brings its own containerd",
	"coreos":           "it is image-based, and brings its own container runtime",
	"rhcos":            "it is image-based, and brings its own container runtime",
	"cos":              "its root file system is read-only, and it brings its own containerd",
	"bottlerocket":     "it is image-based, and brings its own kubelet",
	"talos":            "it is image-based, and brings its own kubelet",
	"nixos":            "its systemd units cannot be changed outside its own configuration",
	"alpine":           "it does not use systemd",
	"opensuse-microos": "its root file system is read-only",
	"sl-micro":         "its root file system is read-only",
	"sle-micro":        "its root file system is read-only",
	"ubuntu-core":      "its root file system is read-only",
}

func (o OS) String() string { return cmp.Or(o.Name, o.ID, "an unknown distribution") }

func (o OS) distribution() (distribution, bool) {
	for _, id := range append([]string{o.ID}, o.Like...) {
		i := slices.IndexFunc(distributions, func(d distribution) bool { return slices.Contains(d.ids, id) })
		if i >= 0 {
			return distributions[i], true
		}
	}
	return distribution{}, false
}

// whyUnsupported says why a host with this OS cannot be a node, or returns "".
func (o OS) whyUnsupported() string {
	d, _ := o.distribution()
	major, _, _ := strings.Cut(o.Version, ".")
	if number, err := strconv.Atoi(major); err == nil && number < d.oldest[o.ID] {
		return fmt.Sprintf("its kernel and systemd are too old before version %d", d.oldest[o.ID])
	}
	return cmp.Or(unsupported[o.ID], unsupported[o.Variant])
}

// howToInstall says how to get programs that a host lacks.
func (o OS) howToInstall(programs []string) string {
	d, known := o.distribution()
	if !known {
		return "install them"
	}
	var packages []string
	for _, program := range programs {
		packages = append(packages, cmp.Or(d.packages[program], commonPackages[program], program))
	}
	slices.Sort(packages)
	return fmt.Sprintf("run `%s %s` there", d.install, strings.Join(slices.Compact(packages), " "))
}

// howToGetModules says how to get kernel modules that a host lacks.
func (o OS) howToGetModules() string {
	if d, known := o.distribution(); known {
		return fmt.Sprintf("install the kernel's modules: run `%s %s` there", d.install, d.modules)
	}
	return "install the kernel's modules"
}
