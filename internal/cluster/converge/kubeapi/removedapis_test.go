package kubeapi

import (
	"fmt"
	"strings"
	"testing"
)

func TestRemovedAPIsAreReadFromMetrics(t *testing.T) {
	found, err := parseRemovedAPIs(strings.NewReader(`# TYPE apiserver_requested_deprecated_apis gauge
apiserver_requested_deprecated_apis{group="",removed_release="",resource="endpoints",subresource="",version="v1"} 1
apiserver_requested_deprecated_apis{group="networking.k8s.io",removed_release="1.37",` +
		`resource="servicecidrs",subresource="",version="v1beta1"} 1
`))
	if got := fmt.Sprint(found); err != nil || got != "[{servicecidrs.v1beta1.networking.k8s.io 1.37}]" {
		t.Errorf("got %s, %v", got, err)
	}
}
