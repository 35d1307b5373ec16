package kubeapi

import (
	"bufio"
	"context"
	"io"
	"regexp"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster"
)

// RemovedAPIs lists the deprecated APIs that this API server has served, and that a later release removes.
func (c *Client) RemovedAPIs(ctx context.Context) ([]cluster.RemovedAPI, error) {
	metrics, err := c.clientset.Discovery().RESTClient().Get().AbsPath("/metrics").Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer metrics.Close()
	return parseRemovedAPIs(metrics)
}

// The API server prints a metric's labels in alphabetical order.
var deprecatedAPIMetric = regexp.MustCompile(
	`^apiserver_requested_deprecated_apis` +
		`\{group="([^"]*)",removed_release="([^"]+)",resource="([^"]*)",.*version="([^"]*)"\}`)

func parseRemovedAPIs(metrics io.Reader) ([]cluster.RemovedAPI, error) {
	found := []cluster.RemovedAPI{}
	lines := bufio.NewScanner(metrics)
	for lines.Scan() {
		if m := deprecatedAPIMetric.FindStringSubmatch(lines.Text()); m != nil {
			resource := strings.TrimSuffix(m[3]+"."+m[4]+"."+m[1], ".")
			found = append(found, cluster.RemovedAPI{Resource: resource, RemovedIn: m[2]})
		}
	}
	return found, lines.Err()
}
