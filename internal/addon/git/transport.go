package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"github.com/pando-k8s/pando/internal/addon/tree"
	"github.com/pando-k8s/pando/internal/cluster/ssh"
)

// ErrLogin is for a server that wants a login, or refuses the one that it was given.
var ErrLogin = errors.New("the server refuses access")

func (c Client) overHTTP(ctx context.Context, endpoint *transport.Endpoint, talk exchange) error {
	var login transport.AuthMethod
	if user, password := cmp.Or(c.Username, endpoint.User), cmp.Or(c.Password, endpoint.Password); user+password != "" {
		login = &githttp.BasicAuth{Username: cmp.Or(user, "git"), Password: password}
	}
	endpoint.User, endpoint.Password = "", "" // Errors show the URL.
	client := githttp.NewClient(&http.Client{Transport: limited{cmp.Or(c.Transport, http.DefaultTransport)}})
	session, err := client.NewUploadPackSession(endpoint, login)
	if err != nil {
		return err
	}
	defer session.Close()
	refs, err := session.AdvertisedReferencesContext(ctx)
	if err != nil {
		return explain(err)
	}
	return talk(refs, func(request *packp.UploadPackRequest) (io.ReadCloser, error) {
		response, err := session.UploadPack(ctx, request)
		return response, explain(err)
	})
}

// explain leaves out the page that came with an HTTP status, and the bytes that a decoder stopped at.
func explain(err error) error {
	_, isNotGit := errors.AsType[*packp.ErrUnexpectedData](err)
	switch {
	case errors.Is(err, transport.ErrAuthenticationRequired), errors.Is(err, transport.ErrAuthorizationFailed):
		return ErrLogin
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return errors.New("the server has no such repository, or hides it from this login")
	case errors.Is(err, packp.ErrEmptyAdvRefs), errors.Is(err, transport.ErrEmptyRemoteRepository):
		return errors.New("the repository is empty")
	case isNotGit, errors.Is(err, pktline.ErrInvalidPktLen), errors.Is(err, packp.ErrEmptyInput):
		return errors.New("the answer is not that of a Git repository")
	}
	return err
}

// limited bounds the size of each response.
type limited struct{ next http.RoundTripper }

func (l limited) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := l.next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, tree.MaxBytes)
	}
	return response, err
}

func (c Client) overSSH(ctx context.Context, url string, endpoint *transport.Endpoint, talk exchange) error {
	target := ssh.Target{Address: strings.Trim(endpoint.Host, "[]"), User: cmp.Or(endpoint.User, "git")}
	host := endpoint.Host
	if endpoint.Port != 0 && (endpoint.Port != 22 || strings.HasPrefix(url, "ssh://")) {
		target.Port, host = endpoint.Port, net.JoinHostPort(target.Address, strconv.Itoa(endpoint.Port))
	}
	switch {
	case c.AllowsHost != nil && !c.AllowsHost(host):
		return fmt.Errorf("downloadHosts in the operator's config does not allow %s", host)
	case strings.HasPrefix(endpoint.Path, "-"):
		return errors.New("the repository's path may not start with '-'")
	}
	dialer, err := ssh.NewDialer(c.SSH)
	if err != nil {
		return err
	}
	defer dialer.Close()
	command := []string{transport.UploadPackServiceName, endpoint.Path}
	return dialer.Pipe(ctx, target, command, func(stdin io.Writer, stdout io.Reader) error {
		answers, refs := http.MaxBytesReader(nil, io.NopCloser(stdout), tree.MaxBytes), packp.NewAdvRefs()
		if err := refs.Decode(answers); err != nil {
			return explain(err)
		}
		return talk(refs, func(request *packp.UploadPackRequest) (io.ReadCloser, error) {
			if err := request.UploadRequest.Encode(stdin); err != nil {
				return nil, err
			}
			if err := pktline.NewEncoder(stdin).EncodeString("done\n"); err != nil {
				return nil, err
			}
			response := packp.NewUploadPackResponse(request)
			return response, response.Decode(answers)
		})
	})
}
