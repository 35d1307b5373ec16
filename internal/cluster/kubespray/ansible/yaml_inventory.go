package ansible

import "github.com/pando-k8s/pando/manifest"

// readYAMLInventory adds a YAML or JSON inventory.
func (inv *Inventory) readYAMLInventory(s source) error {
	tree, err := inv.readYAML(s)
	if err != nil {
		return err
	}
	if tree.Kind != Map && tree.Kind != Null {
		return errorAt(s.at(1),
			"expected a map of groups, such as all:; if this is INI, the file's name must end with .ini")
	}
	for _, field := range tree.Fields {
		if field.Key == "plugin" && field.Value.Kind == String {
			return dynamicInventoryError(field.At)
		}
		if _, err := inv.yamlGroup(field); err != nil {
			return err
		}
	}
	return nil
}

func dynamicInventoryError(at manifest.Position) error {
	return errorAt(at, "this is a dynamic inventory, which is not run; "+
		"import what `ansible-inventory --list --yaml --export` prints for it")
}

func (inv *Inventory) yamlGroup(entry Field) (*group, error) {
	g, err := inv.group(entry.Key, entry.At)
	if err != nil {
		return nil, &manifest.Error{Position: entry.At, Err: err}
	}
	g.declared = true
	if entry.Value.Kind != Map && entry.Value.Kind != Null {
		inv.omit(entry.At, entry.Key, "is not a group, so Ansible skips it")
	}
	for _, section := range entry.Value.Fields {
		if section.Key != "hosts" && section.Key != "children" && section.Key != "vars" {
			inv.omit(section.At, section.Key,
				"is not hosts, children or vars, so Ansible skips it; check its indentation")
			continue
		}
		members := section.Value.Fields
		switch kind := section.Value.Kind; {
		case kind == String && section.Key != "vars":
			members = []Field{{Key: section.Value.Text, At: section.At}}
		case kind != Map && kind != Null:
			return nil, errorAt(section.At, "%s of group %s must be a map, with a colon after each name",
				section.Key, g.name)
		}
		for _, member := range members {
			if err := inv.yamlMember(g, section.Key, member); err != nil {
				return nil, err
			}
		}
	}
	return g, nil
}

func (inv *Inventory) yamlMember(g *group, section string, member Field) error {
	var err error
	switch section {
	case "vars":
		err = inv.setOnGroup(g, member)
	case "hosts":
		if member.Value.Kind != Map && !member.Value.IsEmpty() {
			return errorAt(member.At, "the variables of host %s must be a map; check the indentation", member.Key)
		}
		err = inv.addHosts(g, member.Key, member.At, member.Value.Fields)
	default:
		var child *group
		if child, err = inv.yamlGroup(member); err != nil {
			return err
		}
		err = g.addChild(child)
	}
	if err != nil {
		return &manifest.Error{Position: member.At, Err: err}
	}
	return nil
}
