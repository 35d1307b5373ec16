package ansible

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/manifest"
)

// varsExtensions are in the order in which Ansible looks for them. It reads the first that it finds.
var varsExtensions = []string{"", ".yml", ".yaml", ".json"}

func (inv *Inventory) readVarsFolders(dir string) error {
	isGroup := func(name string) bool { return inv.groups[name] != nil || slices.Contains(playbookGroups, name) }
	if err := inv.readVarsFolder(filepath.Join(dir, "group_vars"), "group", isGroup, inv.groupFiles); err != nil {
		return err
	}
	isHost := func(name string) bool { return inv.hosts[name] != nil }
	return inv.readVarsFolder(filepath.Join(dir, "host_vars"), "host", isHost, inv.hostFiles)
}

// playbookGroups are filled by Kubespray itself, so their group_vars apply even if the inventory lacks them.
var playbookGroups = []string{"k8s_cluster", "kube_control_plane", "kube_node", "calico_rr"}

func (inv *Inventory) readVarsFolder(dir, owner string, exists func(name string) bool, into map[string]layer) error {
	if !isDir(dir) {
		return nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	present := map[string]bool{}
	for _, entry := range entries {
		present[entry.Name()] = true
	}
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		if ext := filepath.Ext(name); isYAMLExtension(ext) && !exists(name) {
			name = strings.TrimSuffix(name, ext)
		}
		isPresent := func(ext string) bool { return present[name+ext] }
		first := name + varsExtensions[slices.IndexFunc(varsExtensions, isPresent)]
		switch at := (manifest.Position{File: path}); {
		case isHidden(path):
		case !exists(name):
			inv.omit(at, "all of it", "applies to nothing: the inventory has no "+owner+" "+name)
		case first != entry.Name():
			inv.omit(at, "all of it", "is skipped in favour of "+first+", as by Ansible")
		default:
			into[name] = layer{}
			if err := inv.readVarsPath(path, into[name]); err != nil {
				return err
			}
		}
	}
	return nil
}

func isHidden(path string) bool {
	return strings.HasPrefix(filepath.Base(path), ".") || strings.HasSuffix(path, "~")
}

// readVarsPath reads a file, or the files below a folder. Later ones win.
func (inv *Inventory) readVarsPath(path string, into layer) (err error) {
	files := []string{path}
	if isDir(path) {
		files, err = listFiles(path, 0, func(path string, folder bool) bool {
			ext := filepath.Ext(path)
			read := ext == "" || !folder && isYAMLExtension(ext)
			if !read && !isHidden(path) {
				inv.omit(manifest.Position{File: path}, "all of it",
					"is skipped for the ending of its name, as by Ansible")
			}
			return read && !isHidden(path)
		})
		if err != nil {
			return err
		}
	}
	for _, file := range files {
		s, err := readFile(file)
		if err != nil {
			return err
		}
		if err := inv.readVars(s, into); err != nil {
			return err
		}
	}
	return nil
}

func (inv *Inventory) readVars(s source, into layer) error {
	if s.isVault() {
		inv.omit(s.at(0), "all of it",
			"is encrypted with Ansible Vault; what it sets may override what was carried over")
		return nil
	}
	variables, err := inv.readYAML(s)
	if err != nil {
		return err
	}
	if variables.Kind != Map && !variables.IsEmpty() {
		return errorAt(s.at(1), "expected a map of variables, written NAME: VALUE")
	}
	for _, field := range variables.Fields {
		into[field.Key] = inv.define(field)
	}
	return nil
}
