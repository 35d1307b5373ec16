//go:build e2e

package e2e

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/pando-k8s/pando/test/lab/parts"
)

// hookTemplates has a page that its hooks fetch: the old one before an upgrade, and the new one after it.
const hookTemplates = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: page}
spec:
  selector: {matchLabels: {app: page}}
  strategy: {type: Recreate}
  template:
    metadata: {labels: {app: page}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
      - name: page
        image: {{ .Values.image }}
        command: [/bin/sh, -c, "echo {{ .Values.text }} >/dev/shm/index.html; exec /bin/busybox httpd -f -p 80 -h /dev/shm"]
        readinessProbe: {httpGet: {port: 80}, periodSeconds: 1}
---
apiVersion: v1
kind: Service
metadata: {name: page}
spec: {selector: {app: page}, ports: [{port: 80}]}
{{- range $name, $events := dict "before" "pre-upgrade" "after" "post-install,post-upgrade" }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: {{ $name }}, annotations: {helm.sh/hook: "{{ $events }}"}}
spec:
  template:
    spec:
      restartPolicy: OnFailure
      containers: [{name: fetch, image: {{ $.Values.image }}, command: [/bin/busybox, wget, -qO-, "http://page"]}]
{{- end }}
`

func TestChartWithHookJobs(t *testing.T) {
	s := newReadyCluster(t, 1, 1)
	chart := t.TempDir()
	s.must(os.CopyFS(chart, fstest.MapFS{
		"Chart.yaml":          {Data: []byte("{apiVersion: v2, name: page, version: 1.0.0}")},
		"values.yaml":         {Data: []byte("image: " + parts.PauseImage(s.Spec.Version))},
		"templates/page.yaml": {Data: []byte(hookTemplates)},
	}))
	apply := func(text string) string {
		return s.pandoOn("apply", "--chart", chart, "--release", "page", "--set", "text="+text, "--wait")
	}
	s.contains(apply("one"), "Job after (post-install hook)")
	s.contains(s.kubectl("logs", "job/after"), "one")

	s.contains(apply("two"), "Job before (pre-upgrade hook)", "Job after (post-upgrade hook)")
	s.contains(s.kubectl("logs", "job/before"), "one")
	s.contains(s.kubectl("logs", "job/after"), "two")

	jobs := func() string { return s.kubectl("get", "jobs", "-o", "jsonpath={..uid}") }
	before := jobs()
	s.contains(apply("two"), "2 unchanged")
	if jobs() != before {
		t.Error("a run with nothing to change ran a hook")
	}
}
