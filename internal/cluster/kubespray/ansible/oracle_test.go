package ansible

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pando-k8s/pando/internal/testing/inventorytest"
)

// listing is an inventory flattened: each host's variables, and each group's hosts in order of name.
type listing struct {
	Hosts  map[string]map[string]any
	Groups map[string][]string
}

func listingOf(t *testing.T, inv *Inventory) listing {
	t.Helper()
	l := listing{map[string]map[string]any{}, map[string][]string{}}
	for _, host := range inv.Hosts {
		variables := map[string]any{}
		for _, winner := range inv.Scope(host).Variables() {
			variables[winner.Name] = decodeJSON[any](t, winner.Value.JSON())
		}
		l.Hosts[host.Name] = variables
	}
	for name := range inv.groups {
		for _, host := range inv.Members(name) {
			if name != all && name != ungrouped {
				l.Groups[name] = append(l.Groups[name], host.Name)
			}
		}
		slices.Sort(l.Groups[name])
	}
	return l
}

func decodeJSON[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatalf("%v in %s", err, data)
	}
	return value
}

// askAnsible skips the test where Ansible is not installed.
func askAnsible(t *testing.T, path string) listing {
	t.Helper()
	if _, err := exec.LookPath("ansible-inventory"); err != nil {
		t.Skip("ansible-inventory is not installed")
	}
	path, _ = filepath.Abs(path)
	cmd := exec.CommandContext(t.Context(), "ansible-inventory", "--list", "-i", path)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = t.TempDir(), &stderr
	cmd.Env = append(os.Environ(), "HOME="+cmd.Dir, "LC_ALL=C.UTF-8", "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=true")
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("ansible-inventory: %v\n%s", err, &stderr)
	}
	groups := decodeJSON[map[string]struct {
		Hosts, Children []string
		Hostvars        map[string]map[string]any
	}](t, out)
	var members func(group string) []string
	members = func(group string) []string {
		hosts := slices.Clone(groups[group].Hosts)
		for _, child := range groups[group].Children {
			hosts = append(hosts, members(child)...)
		}
		slices.Sort(hosts)
		return slices.Compact(hosts)
	}
	l := listing{map[string]map[string]any{}, map[string][]string{}}
	for _, host := range members(all) {
		l.Hosts[host] = map[string]any{}
		for name, value := range groups["_meta"].Hostvars[host] {
			if marked, ok := value.(map[string]any); ok &&
				(marked["__ansible_vault"] != nil || marked["__ansible_unsafe"] != nil) {
				value = marked["__ansible_unsafe"]
			}
			l.Hosts[host][name] = value
		}
	}
	for name := range maps.Keys(groups) {
		if hosts := members(name); len(hosts) > 0 && name != all && name != ungrouped {
			l.Groups[name] = hosts
		}
	}
	return l
}

func load(t *testing.T, path string) *Inventory {
	t.Helper()
	inv, err := Load(Input{Path: path})
	if err != nil {
		t.Fatal(err)
	}
	return inv
}

// Each case stands in testdata/ansible: the files, then what they mean. Ansible checks that meaning.
func TestAgreesWithAnsible(t *testing.T) {
	cases, _ := filepath.Glob("testdata/ansible/*.txt")
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	for _, name := range cases {
		t.Run(filepath.Base(name), func(t *testing.T) {
			text, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			files, meaning, _ := strings.Cut(string(text), "\n== ")
			path, meaning, _ := strings.Cut(meaning, " ==\n")
			want := decodeJSON[listing](t, []byte(meaning))
			inventorytest.Enter(t, files+"\n")
			if diff := cmp.Diff(want, listingOf(t, load(t, path))); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			t.Run("oracle", func(t *testing.T) {
				if diff := cmp.Diff(want, askAnsible(t, path)); diff != "" {
					t.Errorf("(-want +ansible):\n%s", diff)
				}
			})
		})
	}
}

func TestSamplesAgreeWithAnsible(t *testing.T) {
	for _, name := range []string{"current", "legacy"} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(inventorytest.Samples(t), name, "inventory.ini")
			if diff := cmp.Diff(askAnsible(t, path), listingOf(t, load(t, path))); diff != "" {
				t.Errorf("(-ansible +got):\n%s", diff)
			}
		})
	}
}
