package ansible

import (
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Input says what to read.
type Input struct {
	// Path is an inventory or kubean's resources: a file, a folder, or "-" for Stdin.
	Path  string
	Stdin io.Reader
	// Cluster picks one of several kubean Clusters.
	Cluster string
}

// Load reads an inventory with the group_vars and host_vars beside it, or kubean's resources.
func Load(in Input) (*Inventory, error) {
	inv := newInventory()
	sources, dir, err := inv.findSources(in)
	if err != nil {
		return nil, err
	}
	var resources []source
	for _, s := range sources {
		if s.hasResources() {
			resources = append(resources, s)
		} else if err := inv.read(s); err != nil {
			if dir == in.Path && len(sources) > 1 {
				err = inFolder(err)
			}
			return nil, err
		}
	}
	if len(inv.Hosts) == 0 && len(resources) > 0 {
		if err := inv.readKubean(resources, in.Cluster); err != nil {
			return nil, err
		}
		return inv, nil
	}
	for _, s := range resources {
		inv.omit(s.at(0), "the file", "has Kubernetes objects, not an inventory")
	}
	if dir == "" {
		return inv, nil
	}
	if absolute, err := filepath.Abs(dir); err == nil {
		inv.Name = filepath.Base(absolute)
	}
	if err := inv.readVarsFolders(dir); err != nil {
		return nil, err
	}
	return inv, nil
}

// findSources also returns the folder that may contain group_vars and host_vars.
func (inv *Inventory) findSources(in Input) (sources []source, dir string, err error) {
	if in.Path == "-" {
		s, err := readSource("stdin", in.Stdin)
		return []source{s}, "", err
	}
	if !isDir(in.Path) {
		s, err := readFile(in.Path)
		return []source{s}, filepath.Dir(in.Path), err
	}
	sources, err = inv.folderSources(in.Path)
	return sources, in.Path, err
}

func (inv *Inventory) read(s source) error {
	switch {
	case s.isVault():
		return errorAt(s.at(0), "the inventory is encrypted; pipe `ansible-vault view` into `pando cluster import -`")
	case s.isScript():
		return dynamicInventoryError(s.at(0))
	case s.isYAML():
		return inv.readYAMLInventory(s)
	}
	return inv.readINI(s)
}

func (s source) isScript() bool { return strings.HasPrefix(s.text, "#!") }

var yamlStart = regexp.MustCompile(`^(---|%YAML|\{|[^\s\[=]+:(\s|$))`)

// isYAML goes by the file's name, or where that says nothing, by its first line.
func (s source) isYAML() bool {
	if ext := filepath.Ext(s.file); ext == ".ini" || isYAMLExtension(ext) {
		return ext != ".ini"
	}
	for line := range strings.Lines(s.text) {
		if line = strings.TrimSpace(line); line != "" && !isComment(line) {
			return yamlStart.MatchString(line)
		}
	}
	return false
}

func isYAMLExtension(ext string) bool { return ext == ".yml" || ext == ".yaml" || ext == ".json" }

// hasResources reports whether s starts with a Kubernetes object.
func (s source) hasResources() bool {
	if !strings.Contains(s.text, "apiVersion") || !s.isYAML() {
		return false
	}
	documents, _ := s.documents() // whoever reads s reports the error
	if len(documents) == 0 || documents[0].Kind != yaml.MappingNode {
		return false
	}
	return slices.ContainsFunc(documents[0].Content, func(n *yaml.Node) bool { return n.Value == "apiVersion" })
}
