package host

import "testing"

func TestAnEndpointThatIsPandosProxyIsRecognized(t *testing.T) {
	const localhostAPI = "owned-files " + localhostFile + "\n"
	for _, c := range []struct {
		endpoint, reports string
		want              bool
	}{
		{"127.0.0.1:7443", "", true},
		{"localhost:7443", "", true},
		{"api.example:7443", "", false},
		{"localhost:6443", "", false},
		{"localhost:6443", localhostAPI, true},
		{"localhost:6443", localhostAPI + "kubespray-proxy\n", false},
	} {
		h := recorded(t, "released-worker", 1)
		h.Spec.LocalProxy, h.Kubeadm.Endpoint, h.output = false, c.endpoint, h.output+c.reports
		if got := h.observe().State.Endpoint.IsUnusedProxy; got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
