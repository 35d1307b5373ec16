// Package egress limits the operator's HTTP requests to the hosts that its config allows.
package egress

import (
	"fmt"
	"net/http"
)

// Policy says whether requests may go to a host, which includes the port if the URL has one.
type Policy func(host string) bool

// Guard returns a transport that checks each request, and so each redirect too.
func (p Policy) Guard(next http.RoundTripper) http.RoundTripper { return guarded{p, next} }

type guarded struct {
	allows Policy
	next   http.RoundTripper
}

func (g guarded) RoundTrip(request *http.Request) (*http.Response, error) {
	if g.allows(request.URL.Host) {
		return g.next.RoundTrip(request)
	}
	if request.Body != nil {
		request.Body.Close()
	}
	return nil, fmt.Errorf("downloadHosts in the operator's config does not allow %s", request.URL.Host)
}
