package ansible

import (
	"encoding/json"
	"strings"
	"testing"
)

// FuzzLoad feeds the INI, YAML and kubean readers: input is read or refused with a place, and what is read resolves.
func FuzzLoad(f *testing.F) {
	f.Add("[g]\nw[01:03]:22 a='[1, {\"b\": None}]' # c\n[p:children]\ng\n[p:vars]\nx={{ a[0] }}\n")
	f.Add("all:\n  hosts:\n    a: &x {v: !unsafe [1:30]}\n    b: {<<: *x, w: \"{{ hostvars['a'].v | first }}\"}\n")
	f.Add(kubeanCluster("a") + kubeanHosts("a", "all: {hosts: x}"))
	f.Fuzz(func(t *testing.T, text string) {
		inv, err := Load(Input{Path: "-", Stdin: strings.NewReader(text)})
		if err != nil {
			if !strings.HasPrefix(err.Error(), "stdin:") {
				t.Fatalf("no place in %q", err)
			}
			return
		}
		for _, host := range inv.Hosts[:min(3, len(inv.Hosts))] {
			scope := inv.Scope(host)
			for variable := range scope.Variables() {
				if value, _ := scope.Resolve(variable); !json.Valid(value.JSON()) {
					t.Fatalf("%s is %s", variable.Name, value.JSON())
				}
			}
		}
	})
}

func FuzzINIValue(f *testing.F) {
	f.Add(`{'a': (1, -2.5e3, r"\n" 'x\'')} # c`)
	f.Fuzz(func(t *testing.T, text string) {
		if value := iniValue(text); !json.Valid(value.JSON()) {
			t.Fatalf("got %s", value.JSON())
		}
	})
}

func FuzzExpandPattern(f *testing.F) {
	f.Add("[a:c]-w[01:10:3]:22")
	f.Fuzz(func(t *testing.T, pattern string) {
		names, _, err := expandPattern(pattern)
		if err == nil && (len(names) == 0 || len(names) > maxHosts || strings.Contains(strings.Join(names, ""), "[")) {
			t.Fatalf("got %q", names)
		}
	})
}
