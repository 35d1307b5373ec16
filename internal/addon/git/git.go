// Package git reads the files of one commit from a Git server, over HTTP or SSH. It writes nothing to disk.
package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"

	"github.com/pando-k8s/pando/internal/addon/tree"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
	"github.com/pando-k8s/pando/internal/text/suggest"
)

// Client reads from Git servers. The zero value is anonymous.
type Client struct {
	// Transport carries the HTTP requests. The default honours the proxy variables.
	Transport          http.RoundTripper
	Username, Password string
	// SSH has the keys and the known hosts for an SSH URL.
	SSH ssh.Options
	// AllowsHost, if set, limits the SSH servers. It is given the port too, if the URL has one.
	AllowsHost func(host string) bool
}

// exchange is given a server's refs, and may ask it once for a pack.
type exchange func(refs *packp.AdvRefs, ask func(*packp.UploadPackRequest) (io.ReadCloser, error)) error

// IsSSH reports whether a repository is reached over SSH.
func IsSSH(url string) bool { return strings.HasPrefix(url, "ssh://") || !strings.Contains(url, "://") }

// Fetch returns the commit that ref stands for, and its files. If that commit is known, it returns no files, and
// costs at most one request. ref is a branch, a tag, a full commit ID, or empty for the default branch.
func (c Client) Fetch(ctx context.Context, url, ref, known string) (commit string, files *tree.Tree, _ error) {
	if plumbing.IsHash(ref) && strings.EqualFold(ref, known) {
		return known, nil, nil
	}
	fetch := func(refs *packp.AdvRefs, ask func(*packp.UploadPackRequest) (io.ReadCloser, error)) error {
		want, peeled, err := resolve(refs, ref)
		if commit = peeled.String(); err != nil || commit == known {
			return err
		}
		request, err := newRequest(refs, want)
		if err != nil {
			return err
		}
		pack, err := ask(request)
		if err != nil {
			return fmt.Errorf("fetch commit %s: %w", commit, err)
		}
		defer pack.Close()
		files, err = readCommit(pack, peeled)
		return err
	}
	endpoint, err := transport.NewEndpoint(url)
	switch {
	case err != nil: // Its message may quote a password.
	case endpoint.Protocol == "http" || endpoint.Protocol == "https":
		err := c.overHTTP(ctx, endpoint, fetch)
		return commit, files, err
	case endpoint.Protocol == "ssh":
		err := c.overSSH(ctx, url, endpoint, fetch)
		return commit, files, err
	}
	return "", nil, errors.New("it is not a valid https or ssh URL")
}

// resolve returns the object to ask for, and the commit that it stands for. They differ for an annotated tag.
func resolve(refs *packp.AdvRefs, ref string) (want, commit plumbing.Hash, _ error) {
	switch {
	case plumbing.IsHash(ref):
		return plumbing.NewHash(ref), plumbing.NewHash(ref), nil
	case ref == "" && refs.Head == nil:
		return want, commit, errors.New("it has no default branch; set ref")
	case ref == "":
		return *refs.Head, *refs.Head, nil
	}
	names := slices.DeleteFunc([]string{ref, "refs/heads/" + ref, "refs/tags/" + ref}, func(name string) bool {
		return refs.References[name].IsZero()
	})
	switch len(names) {
	case 0:
		return want, commit, unknownRef(refs, ref)
	case 1:
		want = refs.References[names[0]]
		if peeled, ok := refs.Peeled[names[0]]; ok {
			return want, peeled, nil
		}
		return want, want, nil
	default:
		return want, commit, fmt.Errorf("%q is both a branch and a tag; say %s", ref, strings.Join(names, " or "))
	}
}

func unknownRef(refs *packp.AdvRefs, ref string) error {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(refs.References)) {
		names = append(names, plumbing.ReferenceName(name).Short())
	}
	if near := suggest.Closest(ref, names); near != "" {
		return fmt.Errorf("it has no branch or tag %q; did you mean %q?", ref, near)
	}
	return fmt.Errorf("it has no branch or tag %q; a commit needs all 40 digits of its ID", ref)
}

// newRequest asks for one commit without its history. A server that gives out only the tips of its refs is asked
// for the history of all branches and tags.
func newRequest(refs *packp.AdvRefs, want plumbing.Hash) (*packp.UploadPackRequest, error) {
	request, offers := packp.NewUploadPackRequest(), refs.Capabilities.Supports
	uses := []capability.Capability{capability.OFSDelta, capability.NoProgress}
	isTip := (refs.Head != nil && *refs.Head == want) ||
		slices.Contains(slices.Collect(maps.Values(refs.References)), want)
	if isTip || offers(capability.AllowReachableSHA1InWant) {
		request.Wants, uses = []plumbing.Hash{want}, append(uses, capability.Shallow)
		if offers(capability.Shallow) {
			request.Depth = packp.DepthCommits(1)
		}
	} else {
		for name, hash := range refs.References {
			if name := plumbing.ReferenceName(name); name.IsBranch() || name.IsTag() {
				request.Wants = append(request.Wants, hash)
			}
		}
	}
	for _, use := range slices.DeleteFunc(uses, func(c capability.Capability) bool { return !offers(c) }) {
		if err := request.Capabilities.Set(use); err != nil {
			return nil, err
		}
	}
	return request, nil
}
