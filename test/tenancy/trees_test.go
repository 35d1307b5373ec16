package tenancy_test

import (
	"reflect"
	"runtime"
	"strings"
	"testing"
)

const treesConfig = `
labelKeys: [team, "pod-security.kubernetes.io/*", "*/*"]
annotationKeys: [owner]
subNamespaceLabelKeys: [team, stage, tier, "*/*"]
subNamespaceAnnotationKeys: [note]
lockedLabelKeys: [tier]
propagateLabelKeyExcludes: ["private.example/*"]
propagateAnnotationKeyExcludes: ["private.example/*"]
maxDepth: 3
maxTreeSize: 6
namingPolicies:
- {root: "^app-(?P<team>.*)$", match: "^app-${team}-.*"}
watches:
- {group: rbac.authorization.k8s.io, version: v1, kind: Role}
- {group: rbac.authorization.k8s.io, version: v1, kind: RoleBinding}
- {group: networking.k8s.io, version: v1, kind: NetworkPolicy}
- {group: batch, version: v1, kind: Job}
- {group: example.test, version: v1, kind: Widget}
- {version: v1, kind: Secret}
- {version: v1, kind: ConfigMap}
- {version: v1, kind: ServiceAccount}
- {version: v1, kind: ResourceQuota}
- {version: v1, kind: LimitRange}
- {version: v1, kind: Service}
- {version: v1, kind: PersistentVolumeClaim}
`

// scenario is a test that shares its cluster with others.
type scenario func(*testing.T, *cluster)

func (s scenario) name() string {
	name := runtime.FuncForPC(reflect.ValueOf(s).Pointer()).Name()
	return name[strings.LastIndex(name, ".")+1:]
}

// TestTrees runs what needs only trees of its own, side by side under one operator.
func TestTrees(t *testing.T) {
	t.Parallel()
	c := newCluster(t, treesConfig, "--feature-gates=DisablePropagateGenerated=false")
	for _, run := range []scenario{
		quotaUnstoredRequests, stuckNamespaceOfATenant, // these wait the longest
		takenName, deletion, prunedTree, oldVersions, accuratePluginMove, watchedCRDComesAndGoes,
		modes, templates, namespaceMetadata, exactCopies, tamperedCopies, marksAreNotCopied,
		allocatedFields, immutableChanges,
		conflicts, policyWins, policyBeforeAccess, oneBadObject, generatedObjects,
		refusedShapes, refusedNames, limits, lockedLabels, linksTakeRightsOnBothSides, marksGiveNoReach,
		nsTree, nsDescribe, nsCreateAndDelete, nsMove, nsGraftAndCut, nsTemplates, nsInterrupted,
		exportedCopies, invalidMode, offboard, stuckNamespace, emptiedSpec,
		selectorSkipsALevel, quotaException, refusedSelectors, chosenNames, diffShowsReach, unwatchedMark,
		treeLabels, previewsExpire, nsShowsQuotas,
	} {
		t.Run(run.name(), func(t *testing.T) {
			t.Parallel()
			run(t, c)
		})
	}
}
