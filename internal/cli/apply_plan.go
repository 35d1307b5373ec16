package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// checkPlanIsOutsideInput refuses to save a plan where the run that follows it would take it for a part of its input.
func (j *manifestJob) checkPlanIsOutsideInput() error {
	path := string(j.plan.saveTo)
	if path == "" {
		return nil
	}
	reader := ""
	if _, isInside := below(j.chart.location, path); isInside {
		reader = j.chart.location // A template can read any file of its chart.
	}
	isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
	for _, source := range j.input.Sources {
		names, isInside := below(source.Path, path)
		if isInside && isManifest && !source.Kustomize && (len(names) == 1 || j.input.Recursive) &&
			!slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, ".") }) {
			reader = source.Path
		}
	}
	if reader == "" {
		return nil
	}
	return fmt.Errorf("--save-plan %s would become a part of the input %q; save it outside that folder", path, reader)
}

// below returns the names that lead from a folder to a file in it.
func below(folder, file string) (names []string, isInside bool) {
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return nil, false
	}
	folder, _ = filepath.Abs(folder) // After an error, Rel fails.
	file, _ = filepath.Abs(file)
	relative, err := filepath.Rel(folder, file)
	return strings.Split(relative, string(filepath.Separator)), err == nil && filepath.IsLocal(relative)
}
