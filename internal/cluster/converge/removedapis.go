package converge

import (
	"bufio"
	"context"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/versions"
)

// observeRemovedAPIs asks an API server that is to get a new minor version, once, which deprecated APIs it has served.
func (s *Connection) observeRemovedAPIs(ctx context.Context, h *hostConn, api *api, state *cluster.State) {
	running := state.Hosts[h.Host.Name].Revisions[cluster.APIServer][cluster.VersionKey]
	if !versions.Older(versions.Minor(running), versions.Minor(s.Spec.Version)) {
		return
	}
	s.mu.Lock()
	found := h.removedAPIs
	s.mu.Unlock()
	if found == nil {
		metrics, err := api.Discovery().RESTClient().Get().AbsPath("/metrics").Stream(ctx)
		if err == nil {
			defer metrics.Close()
			found, err = parseRemovedAPIs(metrics)
		}
		if err != nil {
			state.RemovedAPIsError = h.Host.Name + ": " + err.Error()
			return
		}
		s.mu.Lock()
		h.removedAPIs = found
		s.mu.Unlock()
	}
	for _, removed := range found {
		if !slices.Contains(state.RemovedAPIs, removed) {
			state.RemovedAPIs = append(state.RemovedAPIs, removed)
		}
	}
}

// The API server prints a metric's labels in alphabetical order.
var deprecatedAPIMetric = regexp.MustCompile(
	`^apiserver_requested_deprecated_apis\{group="([^"]*)",removed_release="([^"]+)",resource="([^"]*)",.*version="([^"]*)"\}`)

func parseRemovedAPIs(metrics io.Reader) ([]cluster.RemovedAPI, error) {
	found := []cluster.RemovedAPI{}
	lines := bufio.NewScanner(metrics)
	for lines.Scan() {
		if m := deprecatedAPIMetric.FindStringSubmatch(lines.Text()); m != nil {
			found = append(found, cluster.RemovedAPI{Resource: strings.TrimSuffix(m[3]+"."+m[4]+"."+m[1], "."), RemovedIn: m[2]})
		}
	}
	return found, lines.Err()
}
