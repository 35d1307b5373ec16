package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"
)

// prober asks the components of a sandbox whether they are ready.
type prober struct {
	client    *http.Client
	server    string
	healthURL string
}

func newProber(admin *rest.Config, p ports) (*prober, error) {
	config := rest.CopyConfig(admin)
	config.Timeout = 10 * time.Second
	client, err := rest.HTTPClientFor(config)
	return &prober{client: client, server: admin.Host, healthURL: "http://" + address(p.Health) + "/readyz"}, err
}

func (p *prober) apiServer(ctx context.Context) error {
	_, err := p.get(ctx, p.server+"/readyz")
	return err
}

// controllers passes once the controllers have done what a first manifest needs: a pod needs its ServiceAccount, and a
// binding to admin, edit or view grants nothing until the role is aggregated.
func (p *prober) controllers(ctx context.Context) error {
	if _, err := p.get(ctx, p.server+"/api/v1/namespaces/default/serviceaccounts/default"); err != nil {
		return err
	}
	// view feeds edit, which feeds admin, so a rule of view's in admin shows that all three are complete.
	body, err := p.get(ctx, p.server+"/apis/rbac.authorization.k8s.io/v1/clusterroles/admin")
	if err != nil {
		return err
	}
	var admin rbacv1.ClusterRole
	if err := json.Unmarshal(body, &admin); err != nil {
		return err
	}
	fromView := func(r rbacv1.PolicyRule) bool { return slices.Contains(r.Resources, "pods/log") }
	if !slices.ContainsFunc(admin.Rules, fromView) {
		return errors.New("the ClusterRole admin is not aggregated yet")
	}
	return nil
}

func (p *prober) operator(ctx context.Context) error {
	_, err := p.get(ctx, p.healthURL)
	return err
}

func (p *prober) get(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := p.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("get %s: %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}
