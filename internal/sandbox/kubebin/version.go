package kubebin

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// DefaultRelease is fetched when no version is asked for. It is the newest that conda-forge has, which is the only
// source for macOS.
const DefaultRelease = "1.34.3"

// Version is a release of Kubernetes such as v1.37.3, or a minor such as v1.37, which stands for any of its releases.
// The empty Version stands for any release at all.
type Version string

var versionPattern = regexp.MustCompile(`^v?1\.(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*))?$`)

// ParseVersion accepts the supported versions, with or without their v.
func ParseVersion(text string) (Version, error) {
	if _, supported := versions.Lookup(text); !supported || !versionPattern.MatchString(text) {
		return "", fmt.Errorf("%q is not a version of Kubernetes from %s: name one such as %s or %s",
			text, versions.Supported(), versions.Newest(), versions.Newest().Latest)
	}
	return Version("v" + strings.TrimPrefix(text, "v")), nil
}

func (v Version) isMinor() bool { return strings.Count(string(v), ".") == 1 }

// release returns the release to fetch, without its v.
func (v Version) release() string {
	if v == "" {
		return DefaultRelease
	}
	if minor, ok := versions.Lookup(string(v)); ok && v.isMinor() {
		return versions.Number(minor.Latest)
	}
	return versions.Number(string(v))
}

// Matches reports whether the API server or controller manager at path is of this version.
func (v Version) Matches(ctx context.Context, path string) bool {
	if v == "" {
		return true
	}
	output, err := exec.CommandContext(ctx, path, "--version").Output()
	if err != nil {
		return false
	}
	if v.isMinor() {
		return versions.Minor(string(output)) == versions.Minor(string(v))
	}
	return versions.Number(string(output)) == versions.Number(string(v))
}
