package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func configMapNamed(name string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}\n"
}

// writeFiles puts files below dir.
func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// wantRefusal runs apply and diff with the same flags, and expects only an error from each.
func (s manifestSession) wantRefusal(stdin string, flags []string, parts ...string) {
	s.t.Helper()
	for command, code := range map[string]int{"apply": 1, "diff": 2} {
		out, errOut := s.run(code, stdin, append([]string{command}, flags...)...)
		for _, part := range parts {
			if out != "" || !strings.Contains(errOut, part) {
				s.t.Errorf("pando %s %v printed %q and %q, want only an error with %q",
					command, flags, out, errOut, part)
			}
		}
	}
}

func (s manifestSession) wantOutput(want, stdin string, args ...string) {
	s.t.Helper()
	if out, errOut := s.run(0, stdin, args...); !strings.Contains(out+errOut, want) {
		s.t.Errorf("pando %v printed\n%s%s\nwant %q", args, out, errOut, want)
	}
}

func pruning(args ...string) []string { return append(args, "--applyset", "s", "--prune") }

func TestFilesAndKustomizationsMixInOrder(t *testing.T) {
	s, dir := newManifestSession(t), t.TempDir()
	writeFiles(t, dir, map[string]string{
		"a/kustomization.yaml": "resources: [a.yaml]", "a/a.yaml": configMapNamed("a"),
		"b/kustomization.yaml": "resources: [b.yaml]", "b/b.yaml": configMapNamed("b"),
	})
	input := []string{"-k", dir + "/b", "-f", "-", "-k", dir + "/a"}
	s.expect(0, "+ created   ConfigMap NS/b\n+ created   ConfigMap NS/c\n+ created   ConfigMap NS/a\n3 created\n",
		configMapNamed("c"), append([]string{"apply"}, input...)...)
	s.wantOutput("3 deleted", configMapNamed("c"), append([]string{"delete"}, input...)...)
}

func TestOneEmptyInputPrunesNothing(t *testing.T) {
	s, dir := newManifestSession(t), t.TempDir()
	writeFiles(t, dir,
		map[string]string{"base.yaml": configMapNamed("base"), "empty/kustomization.yaml": "resources: []"})
	base := dir + "/base.yaml"
	s.run(0, configMapNamed("rendered"), pruning("apply", "-f", base, "-f", "-")...)

	for _, stdin := range []string{"", "---\n# Source: chart\n", "{apiVersion: v1, kind: List, items: []}"} {
		s.wantRefusal(stdin, pruning("-f", base, "-f", "-"), "no objects in <stdin>", "--allow-empty")
	}
	s.wantRefusal("", pruning("-k", dir+"/empty", "-f", base), "no objects in "+dir+"/empty")
	s.wantOutput("warning: <stdin>: it holds no objects", "", "apply", "-f", base, "-f", "-")
	s.wantOutput("deleted   ConfigMap NS/rendered", "", pruning("apply", "-f", base, "-f", "-", "--allow-empty")...)
}

func TestABlankFileInAFolderPrunesNothing(t *testing.T) {
	s, dir := newManifestSession(t), t.TempDir()
	writeFiles(t, dir, map[string]string{"base.yaml": configMapNamed("base"), "rendered.yaml": ""})
	s.wantOutput("1 created", "", pruning("apply", "-f", dir)...)
	writeFiles(t, dir, map[string]string{"rendered.yaml": configMapNamed("rendered")})
	s.run(0, "", pruning("apply", "-f", dir)...)

	writeFiles(t, dir, map[string]string{"rendered.yaml": "\n"})
	s.wantRefusal("", pruning("-f", dir), "ConfigMap NS/rendered", "rendered.yaml is empty")
	writeFiles(t, dir, map[string]string{"rendered.yaml": "# " + configMapNamed("rendered")})
	s.wantOutput("deleted   ConfigMap NS/rendered", "", pruning("apply", "-f", dir)...)
}

func TestForgettingRecursivePrunesNothing(t *testing.T) {
	t.Parallel()
	const app = "testdata/subfolder/app"
	for name, flag := range map[string]string{"plain": "--server-side", "hashed": "--append-hash"} {
		t.Run(name, func(t *testing.T) {
			s := newManifestSession(t)
			// A subfolder that was never applied is no reason to refuse.
			s.run(0, configMapNamed("old"), pruning("apply", flag, "-f", app, "-f", "-")...)
			s.wantOutput("deleted   ConfigMap NS/old", "", pruning("apply", flag, "-f", app)...)

			s.wantOutput("created   ConfigMap NS/nested", "", pruning("apply", flag, "-R", "-f", app)...)
			s.wantRefusal("", pruning(flag, "-f", app), "ConfigMap NS/nested", app+"/db", "-R")
			s.wantOutput("2 unchanged", "", pruning("apply", flag, "-f", app, "-f", app+"/db")...)
		})
	}
}

func TestAValueThatRanIntoItsKeyIsNeverPrinted(t *testing.T) {
	s := newManifestSession(t)
	const dir, value = "testdata/secret-in-key/", "Hunter2SeCrEt"
	const misplaced = "{apiVersion: v1, kind: Secret, metadata: {name: s}, password:" + value + "}"
	for line, want := range map[string]string{
		"apply -f " + dir + "nospace.yaml":         "nospace.yaml:5: Secret s: stringData has a key that is not valid",
		"apply -k " + dir + "env-colon":            "data has a key that is not valid",
		"apply -k " + dir + "inline-patch":         "the inline text is neither",
		"apply -f -":                               `unknown field ["(hidden)"]`,
		"create secret -f " + dir + "nospace.yaml": "data[(hidden)]",
		"create secret -f -":                       `unknown field "(hidden)"`,
	} {
		out, errOut := s.run(1, misplaced, strings.Fields(line)...)
		if strings.Contains(out+errOut, value) || !strings.Contains(errOut, want) {
			t.Errorf("pando %s printed %s%s\nwant %q and no value", line, out, errOut, want)
		}
	}
}

func TestErrorsBeyondAHundredAreCounted(t *testing.T) {
	s := newManifestSession(t)
	var fields strings.Builder
	for i := range 150 {
		fields.WriteString("typo" + strings.Repeat("x", i) + ": 1\n")
	}
	input := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n" + fields.String() +
		strings.Repeat("---\n{a: b}\n", 30)
	if _, errOut := s.run(1, input, "apply", "-f", "-"); strings.Count(errOut, "<stdin>:") != 100 ||
		!strings.Contains(errOut, "and 80 more") {
		t.Errorf("got %s", errOut)
	}
}
