package normalize

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/openapi"
)

// dropShadowedEnv keeps the last of a container's variables of one name, as the kubelet does.
func dropShadowedEnv(obj *meta.Object, podSpec []string) []openapi.Problem {
	var problems []openapi.Problem
	for _, list := range []string{"initContainers", "containers"} {
		listPath := jsontree.Extend(podSpec, list)
		containers := slices.Clone(jsontree.List(obj.Object, listPath...))
		for i, container := range containers {
			env := jsontree.List(container, "env")
			kept, repeats := lastOfEachName(env)
			for _, at := range repeats {
				name := jsontree.Text(env[at], "name")
				problems = append(problems, openapi.Problem{
					Path:    jsontree.Extend(listPath, strconv.Itoa(i), "env", strconv.Itoa(at)),
					Message: fmt.Sprintf("env %s is set more than once; the last entry wins", name),
				})
			}
			if len(kept) < len(env) {
				edited := maps.Clone(jsontree.Map(container))
				edited["env"], containers[i] = kept, edited
				jsontree.Set(obj.Object, containers, listPath...)
			}
		}
	}
	return problems
}

var envReference = regexp.MustCompile(`\$\(([^()]*)\)`)

// lastOfEachName keeps the last variable of each name, and returns where each name is first repeated. If a $(NAME)
// needs an earlier value, all entries stay.
func lastOfEachName(env []any) (kept []any, repeats []int) {
	if len(env) < 2 {
		return env, nil
	}
	// These hold positions in kept: of each variable, and of the last one that refers to it.
	definedAt, usedAt := make(map[string]int, len(env)), map[string]int{}
	repeated, moved, needsAll := map[string]bool{}, map[int]bool{}, false
	for i, variable := range env {
		name, value := jsontree.Text(variable, "name"), jsontree.Text(variable, "value")
		refers := strings.Contains(value, "$(")
		if refers {
			for _, match := range envReference.FindAllStringSubmatch(value, -1) {
				usedAt[match[1]] = len(kept)
			}
		}
		if earlier, isRepeat := definedAt[name]; isRepeat && name != "" {
			if !repeated[name] {
				repeated[name], repeats = true, append(repeats, i)
			}
			if needsAll = needsAll || usedAt[name] > earlier; !refers {
				kept[earlier] = variable
				continue
			}
			moved[earlier] = true // it must stay behind what it refers to
		}
		definedAt[name], kept = len(kept), append(kept, variable)
	}
	if needsAll {
		return env, repeats
	}
	rest := kept[:0]
	for i, variable := range kept {
		if !moved[i] {
			rest = append(rest, variable)
		}
	}
	return rest, repeats
}
