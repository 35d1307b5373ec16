package addon

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
)

const repo = `url: "http://$HOST/repo"`

func TestGitRefs(t *testing.T) {
	s := newSite(t)
	long := strings.Repeat("# a comment that makes git send a delta\n", 50)
	first := s.commit(files{"app/b.yaml": long + configMap("b", "one"), "app/a/a.yml": long + configMap("a", "x"),
		"app/.hidden/c.yaml": "broken", "app/README.md": "text", "app/off.yaml": "# nothing now"})
	s.git("tag", "-am", "Annotated", "v1")
	const main = `sources: [git: {` + repo + `, ref: main, path: app}]`
	before := s.fetch(main, nil)
	s.expect(before, "a=x b=one")
	if got := before.Resolved[0]; got.Digest != first || got.Version != "main" || got.Kind != "Git" {
		t.Errorf("resolved %+v", got)
	}

	s.takeRequests()
	s.expect(s.fetch(main, before), "a=x b=one")
	if got := s.takeRequests(); got != "GET /repo/info/refs" {
		t.Errorf("an unmoved branch cost %s", got)
	}
	middle := s.commit(files{"other.txt": "elsewhere"})
	if after := s.fetch(main, before); after.Revision != before.Revision || after.Resolved[0].Digest != middle {
		t.Errorf("a commit outside the path gave %s at %+v", after.Revision, after.Resolved)
	}
	s.commit(files{"app/b.yaml": configMap("b", "two")})
	after := s.fetch(main, before)
	if s.expect(after, "a=x b=two"); after.Revision == before.Revision {
		t.Error("the revision has not changed")
	}
	for ref, want := range map[string]string{`""`: "b=two", "v1": "b=one", "refs/tags/v1": "b=one", middle: "b=one"} {
		s.expect(s.fetch(`sources: [git: {`+repo+`, path: app/b.yaml, ref: `+ref+`}]`, nil), want)
	}
	s.git("config", "uploadpack.allowReachableSHA1InWant", "true")
	s.expect(s.fetch(`sources: [git: {`+repo+`, path: app/b.yaml, ref: `+middle+`}]`, nil), "b=one")

	s.git("branch", "v1")
	s.refuses(`sources: [git: {`+repo+`, ref: v1}]`, "both a branch and a tag")
	s.refuses(`sources: [git: {`+repo+`, ref: maim}]`, `/repo: it has no branch or tag "maim"; did you mean "main"?`)
	s.refuses(`sources: [git: {`+repo+`, ref: `+strings.Repeat("a", 40)+`}]`, "commit aaaa")
	s.refuses(`sources: [git: {`+repo+`, path: nowhere}]`, "no file or folder /nowhere")
	s.refuses(`sources: [git: {`+repo+`, path: app, release: web}]`, "/app has no Chart.yaml")
	s.refuses(`sources: [git: {url: "http://u:s3cret@$HOST/missing"}]`, "no such repository")
}

func TestGitOverSSH(t *testing.T) {
	s := newSite(t)
	s.commit(files{"a.yaml": configMap("a", "x")})
	address, secret := s.serveSSH()
	_, other := s.serveSSH()
	s.secrets = map[string]files{
		"key":      secret,
		"stranger": {"ssh-privatekey": other["ssh-privatekey"], "known_hosts": secret["known_hosts"]},
		"unknown":  {"ssh-privatekey": secret["ssh-privatekey"], "known_hosts": other["known_hosts"]},
		"partial":  {"ssh-privatekey": secret["ssh-privatekey"]},
	}
	spec := func(dir, secret string) string {
		return fmt.Sprintf(`sources: [git: {url: "ssh://git@%s%s/%s", secretRef: {name: %s}}]`,
			address, s.dir, dir, secret)
	}
	s.expect(s.fetch(spec("repo", "key"), s.fetch(spec("repo", "key"), nil)), "a=x")
	s.refuses(spec("missing", "key"), "does not appear to be a git repository")
	s.refuses(spec("repo", "stranger"), "login refused")
	s.refuses(spec("repo", "unknown"), "unknown host key")
	s.refuses(spec("repo", "partial"), "Secret partial needs the keys ssh-privatekey and known_hosts")
	s.refuses(`sources: [git: {url: "ssh://git@`+address+`/repo"}]`, "SSH needs a secretRef")
	s.fetcher.AllowsHost = func(host string) bool { return host != address }
	s.refuses(spec("repo", "key"), "does not allow "+address)
}

func TestKustomizationsAndChartsInGit(t *testing.T) {
	s := newSite(t)
	s.publish(configMap("remote", `"{{ .Chart.Version }} {{ .Values.tag }}"`), "1.0.0")
	content := files{
		"base/kustomization.yaml": "resources: [a file.yaml]", "base/a file.yaml": "-> ../shared/a.yaml",
		"shared/a.yaml": configMap("a", "${GREETING}"), "linked": "-> shared",
		"prod/kustomization.yaml": "{resources: [../base], namespace: prod, namePrefix: p-}",
		"inflated/kustomization.yaml": `{namePrefix: k-, helmCharts: [{name: web, repo: "http://$HOST/charts", ` +
			`releaseName: r, valuesFile: v.yaml}]}`,
		"inflated/v.yaml":            "tag: filed",
		"web/.helmignore":            "drafts/",
		"web/templates/drafts/x.yml": "{{ broken",
		"lib/Chart.yaml":             "{apiVersion: v2, name: lib, version: 0.1.0}",
		"lib/templates/lib.yaml":     configMap("lib", "x"),
	}
	maps.Copy(content, chartFiles("web/", "1.0.0", configMap("{{ .Release.Name }}", "{{ .Values.tag }}")))
	content["web/Chart.yaml"] = `{apiVersion: v2, name: web, version: 1.0.0,
  dependencies: [{name: lib, version: 0.1.0, repository: "file://../lib"}]}`
	s.commit(content)
	fetched := s.fetch(`
vars: {GREETING: hello}
sources:
- git: {`+repo+`, path: prod}
- git: {`+repo+`, path: web, release: shop, namespace: web, values: {tag: v2}}
- git: {`+repo+`, path: linked}
- git: {`+repo+`, path: inflated}`, nil)
	if got := strings.Count(s.takeRequests(), "git-upload-pack"); got != 1 {
		t.Errorf("one commit was downloaded %d times", got)
	}
	s.expect(fetched, "prod/p-a=hello web/lib=x web/shop=v2 a=hello k-remote=1.0.0 filed")
	if got := s.takeRequests(); got != "" {
		t.Errorf("rendering sent %s", got)
	}
	if got := s.render(fetched, target("c1", nil)).Objects()[0].Position.String(); got != "base/a file.yaml:1" {
		t.Errorf("the object is at %s", got)
	}
	s.refuses(`sources: [git: {`+repo+`}]`, "base/kustomization.yaml is among plain files")
}

func TestSourcesStayInTheirFolder(t *testing.T) {
	s := newSite(t)
	outside := filepath.Join(s.dir, "charts", "outside.yaml")
	s.write("charts", files{"outside.yaml": configMap("outside", "s3cret")})
	s.commit(files{
		"absolute/a.yaml": "-> " + outside, "relative/a.yaml": "-> ../../charts/outside.yaml", "circle/a": "-> .",
		"up/kustomization.yaml":     "resources:\n- ../../charts",
		"disk/kustomization.yaml":   "configMapGenerator: [{name: a, files: [" + outside + "]}]",
		"linked/kustomization.yaml": "resources: [a.yaml]", "linked/a.yaml": "-> " + outside,
		"base/kustomization.yaml":   `resources: ["http://u:s3cret@$HOST/repo//a"]`,
		"patch/kustomization.yaml":  `patches: [{path: "http://$HOST/charts/outside.yaml"}]`,
		"clone/kustomization.yaml":  `transformers: ["http://$HOST/repo/.git//up"]`,
		"plugin/kustomization.yaml": "generators: [run.yaml]",
		"plugin/run.yaml": "{apiVersion: example.com/v1, kind: Run, metadata: {name: a, annotations: " +
			`{config.kubernetes.io/function: "exec: {path: ./program}"}}}`,
		"blank/a.yaml": "", "blank/b.yaml": configMap("b", "x"),
	})
	for path, want := range map[string]string{
		"absolute": "absolute/a.yaml is a symbolic link", "relative": "is a symbolic link", "circle": "in a circle",
		"up": "up/kustomization.yaml:2: ../../charts is outside this source", "disk": "outside.yaml",
		"linked": "a.yaml", "base": "is outside this source", "patch": "may not download anything",
		"clone": "git", "plugin": "external plugins disabled", "blank": "blank/a.yaml holds no objects",
		"../charts": "spec.sources[0].git.path",
	} {
		s.refuses(`sources: [git: {`+repo+`, path: `+path+`}]`, want)
		if got := s.takeRequests(); got != "GET /repo/info/refs, POST /repo/git-upload-pack" && got != "" {
			t.Errorf("%s sent %s", path, got)
		}
	}
	s.push("up:v1", fluxLayer, s.archive("", files{"../a.yaml": configMap("a", "x")}))
	s.refuses(`sources: [oci: {url: "oci://$HOST/up:v1"}]`, `"../a.yaml" leads outside`)
	for _, source := range []string{"path: " + outside, "chart: {path: " + s.dir + "}", "chart: {url: " + s.dir + "}"} {
		s.refuses("sources: ["+source+"]", "only the pando command reads a path")
	}
}

func TestSizeLimits(t *testing.T) {
	s := newSite(t)
	content := files{}
	for i := range 60 {
		content[fmt.Sprint("copy", i)] = "-> large"
	}
	content["large"] = strings.Repeat("0", 2<<20)
	s.push("links:v1", fluxLayer, s.archive("", content))
	s.refuses(`sources: [oci: {url: "oci://$HOST/links:v1"}]`, "limit of 100 MiB")
	s.write("repo", files{"large": ""})
	s.must(os.Truncate(filepath.Join(s.dir, "repo", "large"), 101<<20))
	s.commit(nil)
	s.refuses(`sources: [git: {`+repo+`}]`, "limit of 100 MiB")
}

func TestTagsAndRangesAreFollowed(t *testing.T) {
	s := newSite(t)
	template := configMap("{{ .Release.Name }}", "v{{ .Chart.Version }}")
	digest := s.push("platform:v4", fluxLayer, s.archive("./", files{"a.yaml": configMap("a", "one")}))
	s.push("web:1.0.0", chartLayer, s.archive("web/", chartFiles("", "1.0.0", template)))
	s.publish(template, "1.0.0", "2.0.0")
	const spec = `sources:
- oci: {url: "oci://$HOST/platform:v4"}
- chart: {url: "oci://$HOST/web", version: ^1, release: b, namespace: b}
- chart: {url: "http://$HOST/charts/web", version: ^1, release: c, namespace: c}
- chart: {url: "http://$HOST/charts/web", version: 2.0.0}`
	before := s.fetch(spec, nil)
	s.expect(before, "a=one b/b=v1.0.0 c/c=v1.0.0 kube-system/web=v2.0.0")
	if before.Resolved[0].Digest != digest || before.Resolved[2].Version != "1.0.0" {
		t.Errorf("resolved %+v", before.Resolved)
	}
	s.takeRequests()
	same := s.fetch(spec, before)
	if got := s.takeRequests(); same.Revision != before.Revision || strings.Contains(got, "blobs") ||
		strings.Contains(got, ".tgz") || strings.Count(got, "index.yaml") != 1 {
		t.Errorf("with nothing moved: %s", got)
	}

	s.push("platform:v4", fluxLayer, s.archive("", files{"a.yaml": configMap("a", "two")}))
	s.push("web:1.1.0", chartLayer, s.archive("web/", chartFiles("", "1.1.0", template)))
	s.publish(template, "1.0.0", "1.2.0", "2.0.0")
	s.expect(s.fetch(spec, same), "a=two b/b=v1.1.0 c/c=v1.2.0 kube-system/web=v2.0.0")
	s.expect(s.fetch(`sources: [oci: {url: "oci://$HOST/platform@`+digest+`"}]`, nil), "a=one")
}

type refusingTransport struct{}

func (refusingTransport) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("not allowed")
}

func TestLoginsAndTheTransport(t *testing.T) {
	s := newSite(t)
	s.commit(files{"a.yaml": configMap("a", "x")})
	s.push("platform:v1", fluxLayer, s.archive("", files{"a.yaml": configMap("a", "x")}))
	s.push("web:1.0.0", chartLayer, s.archive("web/", chartFiles("", "1.0.0", configMap("a", "x"))))
	s.publish(configMap("a", "x"), "1.0.0")
	s.requirePassword("s3cret")
	s.secrets = map[string]files{
		"basic": {"username": "u", "password": "s3cret\n"}, "wrong": {"username": "u", "password": "s3cret2"},
		"docker": {".dockerconfigjson": `{"auths": {"` + s.host() + `": {"auth": "dTpzM2NyZXQ="}}}`},
	}
	for source, refusal := range map[string]string{
		`git: {` + repo: "refuses access", `oci: {url: "oci://$HOST/platform:v1"`: "401",
		`chart: {url: "oci://$HOST/web"`: "401", `chart: {url: "http://$HOST/charts/web"`: "401",
	} {
		spec := func(secret string) string { return "sources: [" + source + ", secretRef: {name: " + secret + "}}]" }
		s.fetcher.Transport = nil
		if s.fetch(spec("basic"), nil); strings.Contains(source, "oci://") {
			s.fetch(spec("docker"), nil)
		}
		s.refuses(spec("wrong"), refusal)
		s.refuses(spec("empty"), "Secret empty needs the keys username and password")
		s.takeRequests()
		s.fetcher.Transport = refusingTransport{}
		if s.refuses(spec("basic"), "not allowed"); s.takeRequests() != "" {
			t.Errorf("%s went around the transport", source)
		}
	}
}

// Clusters store revisions and the IDs of Jobs, so a new one would roll out again, and run the Jobs again.
func TestReleasedRevisionsStay(t *testing.T) {
	s := newSite(t)
	s.secrets["m"] = files{"a": configMap("a", "${TEXT}"),
		"b": "{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {ttlSecondsAfterFinished: 1}}"}
	fetched := s.fetch("sources: [secret: {name: m}]", nil)
	content := s.render(fetched, target("c1", nil))
	got := fmt.Sprint(fetched.Revision, " ", content.Digest, " ", content.oneOffs)
	if got != "b59fe07dd5ec b59fe07dd5ec map[1:j@ddf76c45bd2e]" {
		t.Errorf("got %s", got)
	}
	s.expect(fetched, "a=${TEXT} j=<nil>")
}

func TestLocalSourcesAreDecrypted(t *testing.T) {
	s, encrypt := newSite(t), sandboxtest.SOPS(t)
	content := files{
		"plain/a.yaml": configMap("a", "s3cret-${CLUSTER_NAME}"), "values.yaml": "tag: s3cret-tag",
		"k/kustomization.yaml": "{resources: [b.yaml], generatorOptions: {disableNameSuffixHash: true}, " +
			"secretGenerator: [{name: c, envs: [c.env]}], configMapGenerator: [{name: d, files: [a=d.json]}]}",
		"k/b.yaml": configMap("b", "s3cret-b"), "k/c.env": "a=abc\n", "k/d.json": `{"a": "s3cret-d"}`,
	}
	maps.Copy(content, chartFiles("web/", "1.0.0", configMap("web", "{{ .Values.tag }}")))
	s.write("repo", content)
	for _, name := range []string{"plain/a.yaml", "values.yaml", "k/b.yaml", "k/c.env", "k/d.json"} {
		encrypt(filepath.Join(s.dir, "repo", name))
	}
	s.commit(nil)
	var err error
	t.Setenv("HELM_REPOSITORY_CONFIG", filepath.Join(s.dir, "none"))
	s.fetcher.Local, err = NewLocal(filepath.Join(s.dir, "repo"))
	s.must(err)
	const spec = "{vars: {}, sources: [path: plain, chart: {path: web, valuesFrom: [path: values.yaml]}, path: k]}"
	got := summarize(s.render(s.fetch(spec, nil), target("c1", nil)))
	if !strings.HasPrefix(got, "a=s3cret-c1 kube-system/web=s3cret-tag b=s3cret-b d={") ||
		!strings.HasSuffix(got, " c=YWJj") || strings.Contains(got, "s3cret-d") {
		t.Errorf("got %s", got)
	}

	s.refuses(`sources: [git: {`+repo+`, path: plain}]`, "plain/a.yaml:1: this is encrypted with SOPS")
	s.refuses(`sources: [git: {`+repo+`, path: k}]`, "k/b.yaml: this is encrypted with SOPS")
	values, err := os.ReadFile(filepath.Join(s.dir, "repo", "values.yaml"))
	s.must(err)
	s.secrets["v"] = files{"values.yaml": string(values)}
	s.refuses("sources: [chart: {path: web, valuesFrom: [configMap: {name: v}]}]", "is encrypted with SOPS")
	encrypt(filepath.Join(s.dir, "repo", "web", "values.yaml"))
	s.refuses("sources: [path: web]", "web/values.yaml: this is encrypted with SOPS")
	t.Setenv("SOPS_AGE_KEY", "")
	s.refuses("sources: [path: plain]", "a.yaml: this is encrypted with SOPS, and sops cannot decrypt it")
	t.Setenv("PATH", "")
	s.refuses("sources: [path: plain]", "there is no sops program on PATH")
}
