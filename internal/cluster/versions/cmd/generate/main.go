// Command generate writes what follows from the table of versions: the rule for spec.version in the Cluster's
// type, from which the CRD is made, and docs/reference/versions.md. `make generate` runs it at the top of the checkout.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"regexp"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster/versions"
)

func main() {
	pageErr := os.WriteFile("docs/reference/versions.md", []byte(page()), 0o644)
	if err := errors.Join(writeRule("api/v1alpha1/cluster.go"), pageErr); err != nil {
		log.Fatal(err)
	}
}

var rulePattern = regexp.MustCompile(`rule="self\.matches\('\^v1\[\.\].*`)

func writeRule(path string) error {
	source, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if !rulePattern.Match(source) {
		return fmt.Errorf("%s has no rule for spec.version", path)
	}
	var minors []string
	for _, r := range versions.Releases() {
		minors = append(minors, fmt.Sprint(r.Minor))
	}
	rule := fmt.Sprintf(`rule="self.matches('^v1[.](%s)[.](0|[1-9][0-9]{0,2})(-[0-9A-Za-z.-]+)?$')",`+
		`message="must be a release of Kubernetes %s, such as %s"`,
		strings.Join(minors, "|"), versions.Supported(), versions.Newest().Latest)
	return os.WriteFile(path, rulePattern.ReplaceAllLiteral(source, []byte(rule)), 0o644)
}

func page() string {
	var page strings.Builder
	row := func(cells ...string) { fmt.Fprintf(&page, "| %s |\n", strings.Join(cells, " | ")) }
	table := func(heading, text string, columns ...string) {
		fmt.Fprintf(&page, "\n## %s\n\n%s\n\n", heading, text)
		row(columns...)
		page.WriteString(strings.Repeat("| --- ", len(columns)) + "|\n")
	}
	page.WriteString("# Versions\n\n`make generate` writes this page from internal/cluster/versions.\n")

	table("Kubernetes", "A plan warns of a release past its end of life, and of a patch below the lowest safe one.",
		"Release", "End of life", "Lowest safe patch", "Known bugs of earlier patches", "Runs on cgroup v1",
		"Oldest containerd")
	for _, r := range versions.Releases() {
		cgroup := "with `failCgroupV1: false`"
		if r.CgroupV1 {
			cgroup = "yes"
		}
		row(r.String(), r.EndOfLife, r.LowestSafe, r.KnownBugs, cgroup, r.OldestContainerd)
	}

	table("What a bundle holds", "These are the defaults. `spec.components` and `spec.etcd.version` pin others.",
		"Release", "etcd", "CoreDNS", "pause", "crictl", "containerd", "runc", "CNI plugins", "HAProxy",
		"etcd may be pinned to")
	for _, r := range versions.Releases() {
		c := r.Components
		row(r.String(), c.Etcd, c.CoreDNS, c.Pause, c.Crictl, c.Containerd, c.Runc, c.CNIPlugins, c.HAProxy,
			r.OldestEtcd+" to "+r.NewestEtcd)
	}

	table("The network's components", "`spec.network` brings these, and `pando bundle build -f` includes them.",
		"Field", "Image")
	row("`plugin: vxlan`", versions.FlannelImage)
	row("`policy`", versions.NetworkPoliciesImage)
	row("`apiAddress`, `loadBalancer`", versions.MetalLBControllerImage+", "+versions.MetalLBSpeakerImage)

	table("etcd's upgrades", "etcd moves one minor version at a time, and never back.",
		"To", "Refused below", "Warned of below")
	for _, r := range versions.EtcdReleases() {
		row(r.Minor, r.Floor, r.Advised)
	}
	return page.String()
}
