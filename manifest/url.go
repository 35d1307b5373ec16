package manifest

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const fetchTimeout = 5 * time.Minute

func isURL(path string) bool {
	scheme, _, found := strings.Cut(path, "://")
	return found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

func (b *batch) addURL(ctx context.Context, address string) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		b.fail("", errors.New("a URL is not valid; check it for spaces and stray % signs")) // it may hold a password
		return
	}
	name := urlName(address)
	response, err := (&http.Client{CheckRedirect: checkRedirect}).Do(request)
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	if err != nil {
		b.fail(name, err)
		return
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		b.fail(name, fmt.Errorf("the server answered %s", response.Status))
		return
	}
	body := bufio.NewReader(response.Body)
	switch head, err := body.Peek(512); {
	case err != nil && !errors.Is(err, io.EOF):
		b.fail(name, err)
	case bytes.HasPrefix(bytes.TrimSpace(head), []byte("<")):
		b.fail(name, errors.New("this is a web page, not a manifest; use the address of the raw file"))
	default:
		b.addStream(ctx, name, body, max(0, response.ContentLength))
	}
}

// urlName leaves out the user and the query, which often hold a token.
func urlName(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "a URL"
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

func checkRedirect(request *http.Request, via []*http.Request) error {
	switch {
	case via[0].URL.Scheme == "https" && request.URL.Scheme != "https":
		return errors.New("the server redirects from https to plain http")
	case len(via) >= 10:
		return errors.New("the server redirects ten times")
	}
	return nil
}
