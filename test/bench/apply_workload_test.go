//go:build bench

package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"
)

// workloadKind is one of the five kinds of the workload. Its template takes a name, a namespace and a revision.
type workloadKind struct{ prefix, plural, template string }

const workloadMetadata = `metadata:
  name: %[1]s
  namespace: %[2]s
  labels:
    app.kubernetes.io/name: %[1]s
    revision: "%[3]d"
`

func workloadKinds() []workloadKind {
	return []workloadKind{
		{"/api/v1", "configmaps", "apiVersion: v1\nkind: ConfigMap\n" + workloadMetadata + `data:
  LOG_LEVEL: info
  app.conf: |
    listen = 8080
    upstream = %[1]s.%[2]s.svc
`},
		{"/api/v1", "secrets", "apiVersion: v1\nkind: Secret\n" + workloadMetadata + `type: Opaque
data:
  password: bm90IGEgcmVhbCBwYXNzd29yZA==
`},
		{"/api/v1", "services", "apiVersion: v1\nkind: Service\n" + workloadMetadata + `spec:
  selector:
    app.kubernetes.io/name: %[1]s
  ports:
  - name: http
    port: 80
    targetPort: 8080
`},
		{"/apis/apps/v1", "deployments", "apiVersion: apps/v1\nkind: Deployment\n" + workloadMetadata + `spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: %[1]s
  template:
    metadata:
      labels:
        app.kubernetes.io/name: %[1]s
    spec:
      containers:
      - name: app
        image: registry.example/app:1.0.0
        ports:
        - containerPort: 8080
        envFrom:
        - configMapRef:
            name: %[1]s
        - secretRef:
            name: %[1]s
        resources:
          requests:
            cpu: 100m
            memory: 64Mi
`},
		{"/apis/rbac.authorization.k8s.io/v1", "roles",
			"apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\n" + workloadMetadata + `rules:
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [%[1]s]
  verbs: [get, watch]
`},
	}
}

// document is an object's YAML, and its path on the server.
type document struct{ path, yaml string }

func namespaceName(i int) string { return fmt.Sprintf("team-%03d", i) }

// workload returns 100 objects for each namespace: 20 of each kind. revision changes the first object alone.
func workload(namespaces, revision int) (documents []document) {
	for n := range namespaces {
		for i := range 20 {
			name := fmt.Sprintf("app-%02d", i)
			for _, kind := range workloadKinds() {
				path := fmt.Sprintf("%s/namespaces/%s/%s/%s", kind.prefix, namespaceName(n), kind.plural, name)
				documents = append(documents,
					document{path, fmt.Sprintf(kind.template, name, namespaceName(n), revision)})
				revision = 0
			}
		}
	}
	return documents
}

func workloadNamespaces(count int) (documents []document) {
	for n := range count {
		name := namespaceName(n)
		documents = append(documents,
			document{"/api/v1/namespaces/" + name, "apiVersion: v1\nkind: Namespace\nmetadata: {name: " + name + "}"})
	}
	return documents
}

// unrelatedSecrets returns Secrets of 1 KiB, spread over the workload's namespaces.
func unrelatedSecrets(count, namespaces int) (documents []document) {
	body := "apiVersion: v1\nkind: Secret\nstringData: {key: " + strings.Repeat("x", 1<<10) + "}"
	for i := range count {
		name := fmt.Sprintf("unrelated-%d", i)
		path := "/api/v1/namespaces/" + namespaceName(i%namespaces) + "/secrets/" + name
		documents = append(documents, document{path, body + "\nmetadata: {name: " + name + "}"})
	}
	return documents
}

func writeManifest(t *testing.T, documents []document) string {
	var text bytes.Buffer
	for _, d := range documents {
		text.WriteString("---\n" + d.yaml)
	}
	path := filepath.Join(t.TempDir(), "manifest.yaml")
	if err := os.WriteFile(path, text.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// preparedRequest is a server-side apply, or with no body a read.
type preparedRequest struct {
	path string
	body []byte
	// create posts the body, which is otherwise applied.
	create bool
}

// applyPrepared is the floor for a first apply: all parsing is done before the clock starts.
func applyPrepared(t *testing.T, config *rest.Config, documents []document) time.Duration {
	requests := make([]preparedRequest, len(documents))
	for i, d := range documents {
		body, err := yaml.YAMLToJSON([]byte(d.yaml))
		if err != nil {
			t.Fatal(err)
		}
		requests[i] = preparedRequest{path: d.path + "?fieldManager=floor&fieldValidation=Ignore", body: body}
	}
	return sendPrepared(t, config, requests)
}

// listPrepared is the floor for an apply that changes nothing: one list a kind, read and not decoded.
func listPrepared(t *testing.T, config *rest.Config) time.Duration {
	var requests []preparedRequest
	for _, kind := range workloadKinds() {
		requests = append(requests, preparedRequest{path: kind.prefix + "/" + kind.plural})
	}
	return sendPrepared(t, config, requests)
}

// sendPrepared sends requests 16 at a time.
func sendPrepared(t *testing.T, config *rest.Config, requests []preparedRequest) time.Duration {
	config = rest.CopyConfig(config)
	config.DisableCompression = true
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		t.Fatal(err)
	}
	group, ctx := errgroup.WithContext(t.Context())
	group.SetLimit(16)
	start := time.Now()
	for _, r := range requests {
		group.Go(func() error {
			request, err := http.NewRequestWithContext(ctx, http.MethodGet, config.Host+r.path, bytes.NewReader(r.body))
			if err != nil {
				return err
			}
			if r.create {
				request.Method = http.MethodPost
				request.Header.Set("Content-Type", "application/json")
			} else if r.body != nil {
				request.Method = http.MethodPatch
				request.Header.Set("Content-Type", "application/apply-patch+yaml")
			}
			response, err := client.Do(request)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if response.StatusCode >= http.StatusMultipleChoices {
				return fmt.Errorf("%s %s: %s", request.Method, r.path, response.Status)
			}
			_, err = io.Copy(io.Discard, response.Body)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	return time.Since(start)
}
