package parts

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// noDebugInfo makes a build quicker, but shares no compiled package with the checkout's own builds.
const noDebugInfo = "-gcflags=all=-dwarf=false"

// goTool says how to build the programs of a module under tools/.
type goTool struct {
	module string
	// args end with the packages to build.
	args    []string
	ldflags string
	cgo     bool
}

// build returns the folder that holds each program under the name that `go build` gives it.
func (t goTool) build(ctx context.Context) (string, error) {
	source, recipe, err := t.recipe(ctx)
	if err != nil {
		return "", err
	}
	return Cached(t.module, recipe, func(dir string) error {
		cmd := goBuild(ctx, source, append([]string{"-ldflags=-s -w " + t.ldflags, "-o", dir + "/"}, t.args...)...)
		if t.cgo {
			cmd.Env = append(cmd.Env, "CGO_ENABLED=1")
		}
		_, err := Output(cmd)
		return err
	})
}

// program builds the module, and returns the path of one of its programs.
func (t goTool) program(ctx context.Context, name string) (string, error) {
	dir, err := t.build(ctx)
	return filepath.Join(dir, name), err
}

func (t goTool) recipe(ctx context.Context) (source string, recipe []string, err error) {
	root, err := repositoryRoot(ctx)
	if err != nil {
		return "", nil, err
	}
	source = filepath.Join(root, "tools", t.module)
	recipe, err = readAll(filepath.Join(source, "*"))
	return source, append(append(recipe, t.ldflags), t.args...), err
}

func goBuild(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", append([]string{"build"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0", "GOGC=400")
	return cmd
}

func repositoryRoot(ctx context.Context) (string, error) {
	goMod, err := Output(exec.CommandContext(ctx, "go", "env", "GOMOD"))
	return filepath.Dir(strings.TrimSpace(goMod)), err
}

// readAll returns the text of the files that match the patterns, tests aside.
func readAll(patterns ...string) ([]string, error) {
	var texts []string
	for _, pattern := range patterns {
		paths, err := filepath.Glob(pattern)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			if strings.HasSuffix(path, "_test.go") {
				continue
			}
			text, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			texts = append(texts, string(text))
		}
	}
	return texts, nil
}
