package ansible

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/manifest"
)

// ignoredInFolder is what Ansible, as Kubespray configures it, does not take for an inventory.
var ignoredInFolder = regexp.MustCompile(`^\.|^(vars_plugins|artifacts|credentials)$|~$|` +
	`\.(py[co]|swp|bak|rpm|md|txt|rst|orig|cfg|retry|creds|gpg)$`)

// inventoryLine matches a section, or a host with a variable.
var inventoryLine = regexp.MustCompile(`(?m)^\s*\[|^\s*[^\s#;]+[ \t]+\w+=`)

// folderSources returns the files of a folder that may be inventories.
func (inv *Inventory) folderSources(dir string) ([]source, error) {
	names, err := listFiles(dir, 0, func(path string, folder bool) bool {
		switch name, at := filepath.Base(path), (manifest.Position{File: path}); {
		case name == "group_vars" || name == "host_vars":
			if path != filepath.Join(dir, name) {
				inv.omit(at, "the folder",
					"is skipped, as by Ansible; if the folder above it is a cluster, import that alone")
			}
			return false
		case name == "patches" && folder:
			inv.omit(at, "the folder", "has kubeadm patches, which Pando does not apply")
			return false
		default:
			return !ignoredInFolder.MatchString(name)
		}
	})
	if err != nil {
		return nil, err
	}
	var sources []source
	for _, name := range names {
		s, err := readFile(name)
		switch {
		case err != nil:
			return nil, inFolder(err)
		case strings.TrimSpace(s.text) == "":
		case s.isScript():
			inv.omit(s.at(0), "the file", "is a program, which is not run")
		case s.isVault() && len(names) > 1:
			inv.omit(s.at(0), "the file", "is encrypted with Ansible Vault")
		case !s.isINI() && !s.isYAML() && !s.isVault() && !inventoryLine.MatchString(s.text):
			// Ansible would take the one line of a password file for a host, and the report would name it.
			inv.omit(s.at(0), "the file", "has neither groups nor variables, so it is not read as an inventory")
		default:
			sources = append(sources, s)
		}
	}
	return inv.preferOverINI(sources), nil
}

func inFolder(err error) error {
	return fmt.Errorf(
		"%w\n(if that file is not part of the inventory, import the inventory's file rather than its folder)", err)
}

func (s source) isINI() bool { return filepath.Ext(s.file) == ".ini" }

// preferOverINI drops a folder's .ini files if it has another inventory. Ansible skips them in any case,
// so the sample's inventory.ini often lies untouched beside the hosts.yaml that is in use.
func (inv *Inventory) preferOverINI(sources []source) []source {
	other := slices.IndexFunc(sources, func(s source) bool {
		candidate := newInventory()
		return !s.isINI() && !s.hasResources() &&
			(candidate.read(s) != nil || len(candidate.Members(ungrouped)) < len(candidate.Hosts))
	})
	if other < 0 {
		return sources
	}
	reason := "is skipped in favour of " + sources[other].file + ", as by Ansible; to import it, name the file itself"
	return slices.DeleteFunc(sources, func(s source) bool {
		if s.isINI() {
			inv.omit(s.at(0), "the file", reason)
		}
		return s.isINI()
	})
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// listFiles returns the wanted files below dir in the order of their names. It follows links, as Ansible does.
func listFiles(dir string, depth int, wanted func(path string, folder bool) bool) ([]string, error) {
	const maxFolderDepth = 16
	if depth > maxFolderDepth {
		return nil, errorAt(manifest.Position{File: dir},
			"folders are nested more than %d deep; look for a link to a folder above", maxFolderDepth)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		switch {
		case !wanted(path, err == nil && info.IsDir()):
		case err != nil:
			return nil, err
		case info.IsDir():
			below, err := listFiles(path, depth+1, wanted)
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		case info.Mode().IsRegular():
			files = append(files, path)
		}
	}
	return files, nil
}
