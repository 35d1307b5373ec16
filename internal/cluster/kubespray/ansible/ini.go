package ansible

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/pando-k8s/pando/manifest"
)

var (
	sectionLine  = regexp.MustCompile(`^\[([^:\]\s]+)(?::(\w+))?\]\s*(?:#.*)?$`)
	childLine    = regexp.MustCompile(`^([^:\]\s]+)\s*(?:#.*)?$`)
	variableName = regexp.MustCompile(`^[\pL\pN_.-]+$`)
)

// readINI adds an INI inventory.
func (inv *Inventory) readINI(s source) error {
	section, kind := inv.groups[ungrouped], "hosts"
	for i, line := range strings.Split(s.text, "\n") {
		line, at := strings.TrimSpace(line), s.at(i+1)
		var err error
		switch header := sectionLine.FindStringSubmatch(line); {
		case line == "" || isComment(line):
		case header != nil:
			kind = cmp.Or(header[2], "hosts")
			section, err = inv.iniSection(header[1], kind, at)
		case strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]"):
			err = errors.New("a section must be like [GROUP], [GROUP:children] or [GROUP:vars], without spaces")
		case kind == "hosts":
			err = inv.iniHosts(section, line, at)
		case kind == "children":
			err = inv.iniChild(section, line, at)
		default:
			err = inv.iniVariable(section, line, at)
		}
		if err != nil {
			return &manifest.Error{Position: at, Err: err}
		}
	}
	for _, g := range inv.groupOrder {
		if !g.declared {
			return errorAt(g.at, "there is no group %s; add a section [%[1]s], or correct the name", g.name)
		}
	}
	return nil
}

func (inv *Inventory) iniSection(name, kind string, at manifest.Position) (*group, error) {
	if kind != "hosts" && kind != "children" && kind != "vars" {
		return nil, errors.New("a section's name can end only with :children or :vars")
	}
	g, err := inv.group(name, at)
	if err == nil && kind != "vars" {
		g.declared = true
	}
	return g, err
}

func (inv *Inventory) iniChild(parent *group, line string, at manifest.Position) error {
	name := childLine.FindStringSubmatch(line)
	if name == nil {
		return errors.New("expected the name of one group")
	}
	child, err := inv.group(name[1], at)
	if err != nil {
		return err
	}
	return parent.addChild(child)
}

func (inv *Inventory) iniVariable(g *group, line string, at manifest.Position) error {
	name, text, found := strings.Cut(line, "=")
	if name = strings.TrimSpace(name); !found || !variableName.MatchString(name) {
		return errors.New("expected NAME=VALUE")
	}
	return inv.setOnGroup(g, Field{name, iniValue(strings.TrimSpace(text)), at})
}

func (inv *Inventory) iniHosts(g *group, line string, at manifest.Position) error {
	words, err := shellWords(line)
	if err != nil {
		return err
	}
	var variables []Field
	for _, word := range words[1:] {
		name, text, found := strings.Cut(word, "=")
		if !found || !variableName.MatchString(name) {
			return errors.New(
				"expected NAME=VALUE after the host's name; quote a value that has spaces, and start a comment with #")
		}
		variables = append(variables, Field{name, iniValue(text), at})
	}
	return inv.addHosts(g, words[0], at, variables)
}

// shellWords splits a line that is no comment as Python's shlex does: a # outside quotes ends it, even within a word.
func shellWords(line string) ([]string, error) {
	var words []string
	var word []byte
	var quote byte
	inWord := false
	for i := 0; i < len(line) && (quote != 0 || line[i] != '#'); i++ {
		switch c := line[i]; {
		case c == '\\' && quote != '\'':
			if i++; i == len(line) {
				return nil, errors.New("a line cannot end with a backslash")
			}
			if quote != 0 && line[i] != quote && line[i] != c {
				word = append(word, c)
			}
			word = append(word, line[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && (c == ' ' || c == '\t'):
			if inWord {
				words = append(words, string(word))
			}
			word, inWord = word[:0], false
			continue
		case quote == 0 && strings.HasPrefix(line[i:], "\u00a0"):
			return nil, errors.New("the line has a no-break space; use an ordinary one")
		default:
			word = append(word, c)
		}
		inWord = true
	}
	if quote != 0 {
		return nil, errors.New("a quote is not closed")
	}
	if inWord {
		words = append(words, string(word))
	}
	return words, nil
}
