package hnc

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/internal/tenancy"
)

// tree is a > b > c, of which b is a subnamespace. Each line is a kind, NAMESPACE/NAME and the object.
const tree = `
Namespace /a {}
Namespace /b {metadata: {annotations: {SUBOF: a}}}
Namespace /c {}
Namespace /kube-system {}
Anchor a/b {}
Hierarchy c/hierarchy {spec: {parent: b}}
`

func appendDecoded[T any](t *testing.T, list *[]T, u *unstructured.Unstructured) {
	text, err := json.Marshal(u.Object)
	if *list = append(*list, *new(T)); err != nil || json.Unmarshal(text, &(*list)[len(*list)-1]) != nil {
		t.Fatalf("cannot decode %s", text)
	}
}

// snapshotOf reads tree and then lines, which replace objects of the same name. Words in capitals are abbreviations.
func snapshotOf(t *testing.T, lines string) *Snapshot {
	flags, err := ParseFlags(strings.Fields("--excluded-namespace kube-system --managed-namespace-label=env|team/.*"))
	if err != nil {
		t.Fatal(err)
	}
	role := schema.GroupVersionKind{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "Role"}
	secret := corev1.SchemeGroupVersion.WithKind("Secret")
	s := &Snapshot{
		Flags: flags, Objects: map[schema.GroupKind][]unstructured.Unstructured{},
		Resources: []Resource{{Kind: role, Mode: modePropagate}, {Kind: secret, Mode: modeAllow}},
	}
	lines = strings.NewReplacer("COPY", "labels: {hnc.x-k8s.io/inherited-from: a}", "P/", "propagate.hnc.x-k8s.io/",
		"DELETED", `deletionTimestamp: "2025-01-01T00:00:00Z"`, ".DEPTH", treeLabelSuffix,
		"SUBOF", annotationSubnamespaceOf, "A/", "accurate.cybozu.com/").Replace(tree + lines)
	seen := map[string]bool{}
	for _, line := range slices.Backward(strings.Split(lines, "\n")) {
		words := strings.SplitN(strings.TrimSpace(line), " ", 3)
		if len(words) < 3 || seen[words[0]+words[1]] {
			continue
		}
		seen[words[0]+words[1]] = true
		u := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(words[2]), &u.Object); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		namespace, name, _ := strings.Cut(words[1], "/")
		u.SetNamespace(namespace)
		u.SetName(name)
		switch words[0] {
		case "Namespace":
			appendDecoded(t, &s.Namespaces, u)
		case "Anchor":
			appendDecoded(t, &s.Anchors, u)
		case "Hierarchy":
			appendDecoded(t, &s.Hierarchies, u)
		case "Quota":
			appendDecoded(t, &s.Quotas, u)
		case "SubtreeQuota":
			appendDecoded(t, &s.SubtreeQuotas, u)
		default:
			kind := map[string]schema.GroupVersionKind{"Role": role, "Secret": secret}[words[0]]
			u.SetGroupVersionKind(kind)
			s.Objects[kind.GroupKind()] = append(s.Objects[kind.GroupKind()], *u)
		}
	}
	return s
}

// convert returns the plan as lines, or the error.
func convert(t *testing.T, s *Snapshot, base tenancy.Config) (string, error) {
	config := Config(s, base)
	if diff := cmp.Diff(config, Config(s, config)); diff != "" {
		t.Errorf("Config adds to its own result:\n%s", diff)
	}
	rules, invalid := tenancy.NewRules(config, nil)
	if invalid != nil {
		t.Fatal(invalid)
	}
	plan, err := Convert(s, rules)
	if err != nil {
		return "", err
	}
	lines := plan.Warnings
	for _, c := range plan.Changes {
		lines = append(lines,
			fmt.Sprint(c.Object.GetKind(), " ", c.Object.GetName(), ": ", c.Note, c.Object.Object["spec"]))
	}
	return strings.Join(lines, "\n"), nil
}

func TestRefusals(t *testing.T) {
	for want, lines := range map[string]string{
		"Namespace c: its parent gone is missing":     `Hierarchy c/hierarchy {spec: {parent: gone}}`,
		"Namespace c: HNC excludes its parent":        `Hierarchy c/hierarchy {spec: {parent: kube-system}}`,
		"Namespace c: it is in a cycle":               `Hierarchy a/hierarchy {spec: {parent: c}}`,
		"Namespace c: its SubnamespaceAnchor in b is": `Namespace /c {metadata: {annotations: {SUBOF: b}}}`,
		"Namespace c: its tree labels do not match":   `Namespace /c {metadata: {labels: {c.DEPTH: "0"}}}`,
		`Namespace a: "gke" manages it`: `
			Namespace /a {metadata: {annotations: {hnc.x-k8s.io/managed-by: gke}}}`,
		"Namespace x: its label accurate.cybozu.com/p": `Namespace /x {metadata: {labels: {A/parent: a}}}`,
		"Namespace a: its label accurate.cybozu.com/t": `Namespace /a {metadata: {labels: {A/template: t}}}`,
		"Namespace c: the operator would give it another label env": `
			Anchor a/b {spec: {labels: [{key: env, value: dev}]}}
			Namespace /b {metadata: {labels: {env: dev}, annotations: {SUBOF: a}}}`,

		"Anchor b/c: namespace c is not its subnamespace": `Anchor b/c {}`,
		"Anchor a/x: its namespace is missing":            `Anchor a/x {}`,
		"Anchor a/kube-system: HNC excludes":              `Anchor a/kube-system {}`,
		"Anchor a/b: it is being deleted":                 `Anchor a/b {metadata: {DELETED}}`,
		`Anchor a/b: HNC ignores its key "x"`:             `Anchor a/b {spec: {annotations: [{key: x}]}}`,

		"Quota a/q: a SubtreeQuota has no scopes": `Quota a/q {spec: {scopeSelector: {}}}`,
		"Quota a/q: the SubtreeQuota of that name has other limits": `
			Quota a/q {spec: {hard: {pods: "1"}}}
			SubtreeQuota a/q {spec: {hard: {pods: "2"}}}`,

		"Role b/r: HNC copies it nowhere":      `Role b/r {metadata: {annotations: {P/treeSelect: "c, d"}}}`,
		"Role a/r: HNC copies it nowhere":      `Role a/r {metadata: {annotations: {P/select: "x != y"}}}`,
		"Role a/r: Pando refuses its selector": `Role a/r {metadata: {annotations: {P/select: "!team/exempt"}}}`,
		"Role b/r: Pando refuses its selector": `Role b/r {metadata: {annotations: {P/select: b.DEPTH=1}}}`,
		"Role c/r: HNC has not copied it":      `Role b/r {}`,
		"Role c/r: it is no copy":              "Role b/r {}\nRole c/r {}",
		"Role c/r: it differs":                 "Role b/r {rules: []}\nRole c/r {metadata: {COPY}}",
		"Role c/r: HNC copies it from b, and Pando would not": `
			Role b/r {metadata: {annotations: {pando.dev/no-propagate: "true"}}}
			Role c/r {metadata: {COPY}}`,
		"Secret c/s: Pando would not copy the one in b as HNC does": `
			Secret b/s {metadata: {annotations: {A/propagate: update}}}`,
	} {
		_, err := convert(t, snapshotOf(t, lines), tenancy.Config{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want one error that says %q", err, want)
		}
	}
}

func TestConversions(t *testing.T) {
	const byEnv = `
		Anchor a/b {spec: {labels: [{key: env, value: dev}]}}
		Namespace /b {metadata: {labels: {env: dev}, annotations: {SUBOF: a}}}
		Namespace /c {metadata: {labels: {env: dev}}}
		`
	for name, tc := range map[string]struct {
		lines, want string
		base        tenancy.Config
		stopped     bool
	}{
		"an anchor's labels": {lines: byEnv, want: "SubnamespaceAnchormap[labels:map[env:dev]]"},
		"a selector on a locked label": {
			lines: byEnv + `Secret a/s {metadata: {annotations: {P/select: env=prod}}}`,
			base:  tenancy.Config{LockedLabelKeys: tenancy.Globs{"env"}}, want: "SubnamespaceAnchor<nil>",
		},
		"a namespace that was passed over has its own object": {lines: `
			Role a/r {metadata: {annotations: {P/treeSelect: c}}}
			Role b/r {rules: []}
			Role c/r {metadata: {COPY}}`, want: "Namespace c: parent=b, trusted-name=true"},
		"a selector names what does not exist": {
			lines: `Secret a/s {metadata: {annotations: {P/treeSelect: later}}}`, want: "names later, which does not",
		},
		"a copy without a source": {lines: `Role b/r {metadata: {COPY}}`, want: "stay as they are: Role b/r"},
		"a source made after HNC was stopped": {
			lines: `Role b/r {}`, stopped: true, want: "Role c/r: HNC has not copied it from b; the operator will",
		},
		"a subnamespace on its way out": {lines: `
			Namespace /x {metadata: {DELETED, annotations: {SUBOF: a}}}
			Anchor a/x {metadata: {DELETED, finalizers: [hnc.x-k8s.io]}}`, want: "SubnamespaceAnchor x: kept"},
		"a quota outside any tree": {
			lines: "Namespace /x {}\nQuota x/q {spec: {hard: {cpu: 1500m}}}",
			want:  "Namespace x: subtree-quota=true<nil>",
		},
	} {
		s := snapshotOf(t, tc.lines)
		s.Stopped = tc.stopped
		if got, err := convert(t, s, tc.base); err != nil || !strings.Contains(got, tc.want) {
			t.Errorf("%s: got %v and\n%s\nwant %q", name, err, got, tc.want)
		}
	}
}

func TestPandoTreesGoOnAsTheyDid(t *testing.T) {
	config := Config(snapshotOf(t, `Namespace /x {metadata: {labels: {A/type: root}}}`), tenancy.Config{})
	if !slices.Equal(config.PropagateByDefault.ExceptRoots, tenancy.Globs{"x"}) ||
		!slices.Equal(config.Watches, tenancy.DefaultRules().Watches) {
		t.Errorf("the config is %+v", config)
	}
}

func TestAConfigWithoutWatchesKeepsItsDefaults(t *testing.T) {
	defaults := tenancy.DefaultRules()
	for name, tc := range map[string]struct {
		base               tenancy.Config
		kinds, podSecurity bool
	}{
		"no config":     {kinds: true},
		"another key":   {base: tenancy.Config{MaxDepth: 5}, kinds: true, podSecurity: true},
		"its own keys":  {base: tenancy.Config{LabelKeys: tenancy.Globs{}}, kinds: true},
		"its own kinds": {base: tenancy.Config{Watches: defaults.Watches[:1]}},
	} {
		config := Config(snapshotOf(t, ""), tc.base)
		if slices.Equal(config.Watches, defaults.Watches) != tc.kinds || len(config.PropagateByDefault.Kinds) != 1 ||
			slices.Contains(config.LabelKeys, defaults.LabelKeys[0]) != tc.podSecurity {
			t.Errorf("%s: the config is %+v", name, config)
		}
	}
}

func TestFlags(t *testing.T) {
	flags, err := ParseFlags([]string{
		"/manager", "--enable-hrq", "-included-namespace-regex", "team-.*", "--excluded-namespace=team-x",
		`--managed-namespace-label=pod-security\.kubernetes.io/.*`, "--managed-namespace-label=a|b",
		"--managed-namespace-label=c[0-9]+", "--managed-namespace-label=d*",
	})
	if err != nil || !flags.manages("team-a") || flags.manages("team-x") || flags.manages("my-team-a") {
		t.Errorf("got %+v, %v", flags, err)
	}
	globs, untranslated := flags.managedLabels.globs()
	if got := fmt.Sprint(globs, untranslated); got != "[pod-security.kubernetes.io/* a b] [c[0-9]+ d*]" {
		t.Errorf("the patterns became %s", got)
	}
	for _, bad := range []string{"--managed-namespace-label=(", "--excluded-namespace=$(POD_NAMESPACE)"} {
		name, _, _ := strings.Cut(bad, "=")
		if _, err := ParseFlags([]string{bad}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s gives %v", bad, err)
		}
	}
}

func TestPropagated(t *testing.T) {
	var config Configuration
	config.Name, config.Spec.Resources = "config", []Resource{
		{Group: "rbac.authorization.k8s.io", Resource: "roles", Mode: "Ignore"}, {Resource: "secrets", Mode: "Remove"},
		{Resource: "secrets", Mode: modePropagate}, {Resource: "configmaps"}, {Resource: "pods", Mode: "propagate"},
	}
	var got []string
	for _, r := range Propagated([]Configuration{config}) {
		got = append(got, r.Resource+" "+string(r.Mode))
	}
	if !slices.Equal(got, []string{"roles Propagate", "rolebindings Propagate", "configmaps Propagate"}) {
		t.Errorf("got %q", got)
	}
}

// FuzzSelectors checks that the operator's engine selects as HNC does, or that the source is refused by name.
func FuzzSelectors(f *testing.F) {
	for _, seed := range [][2]string{{"", "!b"}, {"c.DEPTH=0", ""}, {"x in (y)", "b, !c"}, {"!x", ","},
		{"a.DEPTH", " c"}} {
		f.Add(strings.ReplaceAll(seed[0], ".DEPTH", treeLabelSuffix), seed[1])
	}
	f.Fuzz(func(t *testing.T, selector, treeSelector string) {
		s := snapshotOf(t, "Role a/r {}")
		s.Stopped = true
		s.Objects[s.Resources[0].Kind.GroupKind()][0].SetAnnotations(
			map[string]string{annotationSelect: selector, annotationTreeSelect: treeSelector})
		if _, err := convert(t, s, tenancy.Config{}); err != nil && !strings.Contains(err.Error(), " a/r: ") {
			t.Error(err)
		}
	})
}
