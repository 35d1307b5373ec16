package guides

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/cli"
	"github.com/pando-k8s/pando/internal/testing/sandboxtest"
	"github.com/pando-k8s/pando/internal/tools/reference"
)

const top = "../.."

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pages has the README first, and last the page that purges the sandbox.
func pages(t *testing.T) []string {
	docs, err := filepath.Glob(top + "/docs/*.md")
	must(t, err)
	const last = top + "/docs/sandbox.md"
	return slices.Concat([]string{top + "/README.md"},
		slices.DeleteFunc(docs, func(page string) bool { return page == last }), []string{last})
}

// TestGuides starts as a new user does, with `make demo`. Each page then has its own copy of testdata to work in.
func TestGuides(t *testing.T) {
	state := t.TempDir()
	demo := filepath.Join(state, "pando", "sandbox")
	bin, err := filepath.Abs(top + "/bin")
	must(t, err)
	env := append(os.Environ(), "CGO_ENABLED=0", "MAKEFLAGS=", "XDG_STATE_HOME="+state,
		"KUBECONFIG="+demo+"/kubeconfig", "KUBECACHEDIR="+t.TempDir(),
		"PATH="+bin+":"+filepath.Dir(sandboxtest.KubectlPath(t))+":"+os.Getenv("PATH"))
	run := func(program string, args ...string) {
		cmd := exec.Command(program, args...)
		cmd.Env = env
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, output)
		}
	}
	defer run("make", "-C", top, "demo-down", "DEMO_DIR="+demo)
	run("make", "-C", top, "demo", "DEMO_DIR="+demo)
	run(bin+"/pando", "apply", "-f", "testdata/given.yaml")

	for _, page := range pages(t) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			Run(t, newShell(t, env), page, InSandbox)
			if slices.ContainsFunc(Read(t, page), func(c Command) bool { return c.Where == InFresh }) {
				Run(t, newShell(t, append(env, "KUBECONFIG="+sandboxtest.Start(t).Kubeconfig, withoutWait)), page,
					InFresh)
			}
		})
	}
}

// withoutWait is a function for bash. No pod starts on a control plane without nodes, so --wait would never return.
const withoutWait = `BASH_FUNC_pando%%=() { command pando "${@/#--wait/--wait=false}"; }`

func newShell(t *testing.T, env []string) *exec.Cmd {
	shell := exec.Command("bash")
	shell.Dir, shell.Env = t.TempDir(), env
	must(t, errors.Join(os.CopyFS(shell.Dir, os.DirFS("testdata")),
		os.CopyFS(shell.Dir+"/examples", os.DirFS(top+"/examples"))))
	return shell
}

var (
	callPattern = regexp.MustCompile(`(?:^|[|(] ?|=\S* |bin/)pando ((?:'[^']*'|[^'|>#)])*)`)
	wordPattern = regexp.MustCompile(`('[^']*'|\S)+`)
)

// parse checks each call of pando in a line as the command would before it runs, and counts them.
func parse(t *testing.T, source, line string) int {
	calls := callPattern.FindAllStringSubmatch(strings.TrimSpace(line), -1)
	for _, call := range calls {
		cmd, rest, err := cli.NewCommand(cli.Streams{}).Find(wordPattern.FindAllString(call[1], -1))
		if err == nil {
			err = errors.Join(cmd.ParseFlags(rest), cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(),
				cmd.ValidateFlagGroups())
		}
		if err != nil || cmd.HasSubCommands() {
			t.Errorf("%s: pando %s is no command: %v", source, call[1], err)
		}
	}
	return len(calls)
}

func TestEveryShownCommandParses(t *testing.T) {
	for _, page := range pages(t) {
		for _, command := range Read(t, page) {
			parse(t, page, command.Line)
		}
	}
	for _, cmd := range reference.Commands(cli.NewCommand(cli.Streams{})) {
		examples := 0
		for line := range strings.Lines(cmd.Example) {
			examples += parse(t, cmd.CommandPath()+" --help", line)
		}
		if examples == 0 {
			t.Errorf("%s --help has no example", cmd.CommandPath())
		}
	}
}

const libraryImports = `package snippets
import (
	"context"
	"fmt"
	"github.com/pando-k8s/pando/apply"
	"github.com/pando-k8s/pando/kube"
	"github.com/pando-k8s/pando/manifest"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)
`

func TestLibraryGuideCompiles(t *testing.T) {
	text, err := os.ReadFile(top + "/docs/library.md")
	must(t, err)
	imports, functions := libraryImports, ""
	for _, block := range regexp.MustCompile("(?ms)^```go\n(.*?)^```$").FindAllStringSubmatch(string(text), -1) {
		if strings.HasPrefix(block[1], "import ") {
			imports += block[1]
		} else {
			functions += block[1]
		}
	}
	file := filepath.Join(t.TempDir(), "snippets.go")
	must(t, os.WriteFile(file, []byte(imports+functions), 0o600))
	build := exec.Command("go", "build", file)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	more, err := filepath.Glob(top + "/docs/*/*.md")
	must(t, err)
	links, punctuation := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`[^\w\n #-]`)
	for _, page := range slices.Concat(pages(t), more, []string{top + "/CONTRIBUTING.md"}) {
		text, err := os.ReadFile(page)
		must(t, err)
		for _, link := range links.FindAllStringSubmatch(string(text), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			content, _ := os.ReadFile(target) // it may be a folder
			headings := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(string(content)), ""), " ", "-")
			if _, err := os.Stat(target); err != nil ||
				link[2] != "" && !strings.Contains(headings, "#-"+link[2]+"\n") {
				t.Errorf("%s: %s leads nowhere", page, link[0][1:])
			}
		}
	}
}
