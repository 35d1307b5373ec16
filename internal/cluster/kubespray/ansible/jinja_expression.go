package ansible

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/pando-k8s/pando/internal/redact"
)

var (
	jinjaName    = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*`)
	jinjaString  = regexp.MustCompile(`^('[^'\\]*'|"[^"\\]*")`)
	jinjaInteger = regexp.MustCompile(`^(0|[1-9][0-9]*)`)
	jinjaKeyword = regexp.MustCompile(`^(true|True|false|False)\b`)
)

// expression reads and evaluates what stands between {{ and }}.
type expression struct {
	cursor
	*resolver
	scope *Scope
	depth int
}

func (e *expression) concatenation() Value {
	e.depth++
	defer func() { e.depth-- }()
	if e.depth > maxDepth {
		return unresolvable()
	}
	var parts []Value
	for more := true; more; more = e.take("~") {
		value := e.operand()
		for value.Kind != Unknown && e.take("|") {
			value = e.filter(value)
		}
		if value.Kind == Unknown {
			return value
		}
		parts = append(parts, value)
	}
	return concatenate(parts)
}

func (e *expression) operand() Value {
	if quoted := e.match(jinjaString); quoted != "" {
		return Text(quoted[1 : len(quoted)-1])
	}
	if literal := e.match(jinjaInteger); literal != "" {
		return parseInt(literal)
	}
	if literal := e.match(jinjaKeyword); literal != "" {
		return plainScalar(literal)
	}
	value := e.named(e.match(jinjaName))
	for value.Kind != Unknown {
		key, found := e.key()
		if !found {
			break
		}
		value = member(value, key)
	}
	return value
}

// key reads .name or [expression].
func (e *expression) key() (key Value, found bool) {
	if e.take(".") {
		return Text(e.match(jinjaName)), true
	}
	if !e.take("[") {
		return Value{}, false
	}
	if key = e.concatenation(); !key.IsScalar() || !e.take("]") {
		return Value{}, true
	}
	return key, true
}

func member(v, key Value) Value {
	if redact.IsSecretName(key.Text) {
		return unknown("depends on a secret")
	}
	if i := v.index(key.Text); i >= 0 && key.Kind == String {
		return v.Fields[i].Value
	}
	if i, err := strconv.Atoi(key.Text); err == nil && key.Kind == Number && i >= 0 && i < len(v.Items) {
		return v.Items[i]
	}
	return unresolvable()
}

func (e *expression) named(name string) Value {
	inv, scope := e.scope.inventory, e.scope
	switch name {
	case "groups":
		key, _ := e.key()
		list := Value{Kind: List}
		for _, host := range inv.Members(key.Text) {
			list.Items = append(list.Items, Text(host.Name))
		}
		if list.IsEmpty() {
			return unresolvable()
		}
		return e.value(scope, verbatim(list))
	case "hostvars":
		host, _ := e.key()
		key, _ := e.key()
		if inv.hosts[host.Text] == nil {
			return unresolvable()
		}
		scope, name = inv.Scope(inv.hosts[host.Text]), key.Text
	}
	switch variable := scope.Lookup(name); {
	case name == "inventory_hostname":
		return Text(scope.Host.Name)
	case variable == nil:
		// Even default() decides nothing: a role, a fact or the command line may set the variable.
		return unresolvable()
	case redact.IsSecretName(name):
		return unknown("depends on a secret")
	default:
		return e.variable(scope, variable)
	}
}

func (e *expression) filter(v Value) Value {
	name := e.match(jinjaName)
	var argument Value
	if e.take("(") {
		if argument = e.concatenation(); !argument.IsScalar() || !e.take(")") {
			return unresolvable()
		}
	}
	switch plain := v.IsScalar() && argument.Kind == Null; {
	case name == "default" || name == "d":
		return v
	case name == "string" && plain:
		return Text(v.Text)
	case name == "lower" && plain:
		return Text(strings.ToLower(v.Text))
	case name == "upper" && plain:
		return Text(strings.ToUpper(v.Text))
	case name == "trim" && plain:
		return Text(strings.TrimSpace(v.Text))
	case name == "int" && plain && v.Text != "" && jinjaInteger.FindString(v.Text) == v.Text:
		return parseInt(v.Text)
	case name == "first" && argument.Kind == Null && len(v.Items) > 0:
		return v.Items[0]
	}
	return unresolvable()
}
