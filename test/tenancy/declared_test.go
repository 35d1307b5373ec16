package tenancy_test

import (
	"os"
	"path/filepath"
	"testing"
)

// declared writes a manifest, and returns its path.
func declared(t *testing.T, text string) string {
	file := filepath.Join(t.TempDir(), "manifest.yaml")
	must(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

func emptiedSpec(t *testing.T, c *cluster) {
	admin := c.admin(t)
	c.newTree(t, "bare")
	const head = "{apiVersion: accurate.cybozu.com/v2, kind: SubNamespace, metadata: {name: bare-a, namespace: bare}, "
	for _, emptied := range []string{"{labels: {}, annotations: {}}", "{labels: null}", "{}"} {
		full := declared(t, head+"spec: {labels: {stage: dev}, annotations: {note: hi}}}")
		admin.pando("apply", "-f", full, "--wait")
		const keys = "{.metadata.labels.stage}{.metadata.annotations.note}"
		admin.has(namespace("bare-a"), keys, "devhi")

		file := declared(t, head+"spec: "+emptied+"}")
		admin.pando("apply", "-f", file, "--wait")
		admin.has(namespace("bare-a"), keys, "")
		contains(t, admin.pando("apply", "-f", file), "1 unchanged")
	}
}
