package chart

import (
	"errors"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/pando-k8s/pando/internal/text/shorten"
)

// satisfies reports whether version is the wanted one, or is in the wanted range. An empty range allows all.
func satisfies(version, wanted string) bool {
	if wanted == "" || version == wanted {
		return true
	}
	constraint, err := semver.NewConstraint(wanted)
	parsed, versionErr := semver.NewVersion(version)
	return err == nil && versionErr == nil && constraint.Check(parsed)
}

// pickVersion returns the newest of versions that satisfies wanted. Without wanted, it skips pre-releases.
func pickVersion(versions []string, wanted string) (string, error) {
	if slices.Contains(versions, wanted) {
		return wanted, nil
	}
	var parsed []*semver.Version
	for _, version := range versions {
		if v, err := semver.NewVersion(version); err == nil {
			parsed = append(parsed, v)
		}
	}
	slices.SortFunc(parsed, func(a, b *semver.Version) int { return b.Compare(a) })
	newestFirst := make([]string, len(parsed))
	for i, v := range parsed {
		if satisfies(v.Original(), wanted) && (wanted != "" || v.Prerelease() == "") {
			return v.Original(), nil
		}
		newestFirst[i] = v.Original()
	}
	switch {
	case len(parsed) == 0:
		return "", errors.New("no version of it is published")
	case wanted == "":
		return "", fmt.Errorf("it has only pre-releases; name one of %s", shorten.List(newestFirst))
	}
	return "", fmt.Errorf("no version matches %q; there are %s", wanted, shorten.List(newestFirst))
}
