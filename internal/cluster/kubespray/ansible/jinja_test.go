package ansible

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/pando-k8s/pando/internal/testing/inventorytest"
)

func TestResolve(t *testing.T) {
	doubling := "x0: xxxxxxxx\n"
	for i := 1; i <= 60; i++ {
		doubling += fmt.Sprintf("x%d: '{{ x%d }}{{ x%[2]d }}'\n", i, i-1)
	}
	inventorytest.Enter(t, `
[cp]
a ip=192.0.2.1
b ip=192.0.2.2 own="{{ inventory_hostname }}"
-- group_vars/all.yml --
word: Prod
count: 3
items: [p, "{{ word }}"]
table: {k: v, password: hunter2}
loop: "{{ loop }}"
raw: !unsafe "{{ word }}"
locked: !vault "$ANSIBLE_VAULT;1.1;AES256"
db_password: hunter2
login: me:hunter2
`+doubling)
	inv := load(t, "hosts.ini")
	jinja := unresolvable().Text
	for template, want := range map[string]string{
		"{{ count }}":                          `3`,
		"{{count}}{{ count }}":                 `"33"`,
		"{{ items }}":                          `["p","Prod"]`,
		"x-{{ word | lower }}.{{ table.k }}":   `"x-prod.v"`,
		"{{ table['k'] ~ '}}' ~ items[1] }}":   `"v}}Prod"`,
		"{{ word | default('other') }}":        `"Prod"`,
		"{{ hostvars[groups['cp'][1]].ip }}":   `"192.0.2.2"`,
		"{{ hostvars['b']['own'] }}":           `"b"`,
		"{{ groups.cp | first }}":              `"a"`,
		"{{ '7' | int }}":                      `7`,
		"{{ raw }}":                            `"{{ word }}"`,
		"{{ unset }}":                          jinja,
		"{{ unset | default('x') }}":           jinja,
		"{{ word | default('x', true) }}":      jinja,
		"{{ count + 1 }}":                      jinja,
		"{{ word if count else 'x' }}":         jinja,
		"{{ word.lower() }}":                   jinja,
		"{{ lookup('env', 'HOME') }}":          jinja,
		"{{ ansible_default_ipv4.address }}":   jinja,
		"{% if count %}a{% endif %}":           jinja,
		"a {{- word }}":                        jinja,
		"a{{ items }}":                         jinja,
		"{{ items[2] }}":                       jinja,
		"{{ word":                              jinja,
		"{{ loop }}":                           "refers to itself",
		"{{ x60 }}":                            "is too large",
		"a{{ locked }}":                        "is encrypted with Ansible Vault",
		"{{ db_password | upper }}":            "depends on a secret",
		"{{ table.password }}":                 "depends on a secret",
		"{{ table }}":                          "is a secret",
		"http://{{ login }}@proxy.example.com": "contains a password or a key",
		"{{ " + strings.Repeat("items[", 9999): jinja,
	} {
		value, _ := inv.Scope(inv.Host("a")).Resolve(&Variable{Name: "v", Value: Text(template)})
		if got := cmp.Or(value.FirstUnknown(), string(value.JSON())); got != want {
			t.Errorf("%.60s: got %s, want %s", template, got, want)
		}
	}
}
