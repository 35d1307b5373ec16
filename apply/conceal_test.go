package apply_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestAConflictNamesTheKeyOfASecret(t *testing.T) {
	b := newBench(t)
	b.kubectl("", "apply", "--server-side", "--field-manager", "vault", "-f", "testdata/key-names/a.yaml")
	err := b.fails(b.load("key-names/b"), `"vault" owns`, "data.admin-password").Changes[0].Err
	if strings.Contains(err.Error(), "hidden") {
		t.Errorf("a name is hidden in: %v", err)
	}
}

func TestADiffHidesAnotherToolsCopyOfASecret(t *testing.T) {
	b := newBench(t)
	const secret = `{apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {%s}}, stringData: {user: admin}}`
	b.converge(b.parse(fmt.Sprintf(secret, `copy: '{"data":{"gone":"ZHVtbXk="}}', role: cluster-admin`)),
		"create Secret s")
	plan := b.converge(b.parse(fmt.Sprintf(secret, "role: view")), "update Secret s")
	b.wantFields(plan.Changes[0], "metadata.annotations.copy: (hidden) -> <nil>",
		"metadata.annotations.role: cluster-admin -> view")
}
