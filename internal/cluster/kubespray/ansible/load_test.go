package ansible

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/pando-k8s/pando/internal/testing/inventorytest"
)

func TestBadInputNamesPlaceAndCause(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 9; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	const vars = "h\n-- group_vars/all.yml --\n"
	for files, want := range map[string]string{
		"[g]\nh hunter2":                       "hosts.ini:2: expected NAME=VALUE after the host's name",
		"h ansible_password='hunter2":          "hosts.ini:1: a quote is not closed",
		"[g]\nansible_password=hunter2":        "hosts.ini:2: a host's name must come before its variables",
		"[g]\n[g:vars]\nhunter2":               "hosts.ini:3: expected NAME=VALUE",
		"h\u00a0a=1":                           "hosts.ini:1: the line has a no-break space",
		"[g:var]":                              "hosts.ini:1: a section's name can end only with",
		"[kube node]":                          "hosts.ini:1: a section must be like",
		"[g\nh":                                "hosts.ini:1: a [ is not closed",
		"h\n[g:vars]\na=1":                     "hosts.ini:2: there is no group g",
		"[g:children]\n\ntypo":                 "hosts.ini:3: there is no group typo",
		"[a:children]\nb\n[b:children]\na":     "hosts.ini:4: group a cannot be a child of b",
		"[a:children]\na":                      "hosts.ini:2: group a cannot be a child of a",
		"[a:children]\nall":                    "hosts.ini:2: group all cannot be a child of a",
		"[all:vars]\nansible_group_priority=x": "hosts.ini:2: ansible_group_priority must be a whole number",
		"w[1-3]":                               "hosts.ini:1: a range must be like",
		"w[1:3:0]":                             "hosts.ini:1: a range must be like",
		"w[3:1]":                               "hosts.ini:1: a range ends before it begins",
		"w[01:100]":                            "hosts.ini:1: both ends of a range",
		"w[0:4000000000]":                      "hosts.ini:1: the inventory has more than 10000 hosts",
		"w[1:999][1:999][1:999]":               "hosts.ini:1: the inventory has more than 10000 hosts",
		"a[1:6000]\nb[1:6000]":                 "hosts.ini:2: the inventory has more than 10000 hosts",
		"all:\n  hosts:":                       "hosts.ini:1: a host's name cannot end with ':'",
		"# caf\xe9\nh":                         "hosts.ini:1: the text is neither UTF-8 nor UTF-16",
		"# a\nh a=caf\xe9":                     "hosts.ini:2: the text is neither UTF-8 nor UTF-16",
		"\x00h\x00\n": "hosts.ini:1: " +
			"the text is neither UTF-8 nor UTF-16 with a byte order mark",
		"h\n\ufeff[g]":                    "hosts.ini:2: the line has a byte order mark",
		"h\n\x1a":                         "hosts.ini:2: the line has a Ctrl-Z",
		"$ANSIBLE_VAULT;1.1;AES256\n3031": "hosts.ini: the inventory is encrypted",
		vars + "a: 1\nb: *hunter2":        "all.yml:2: invalid YAML: an alias names no anchor",
		vars + "a: 1\nb: !hunter2 x":      "all.yml:2: the value has a tag",
		vars + "a:\n\tb: 1":               "all.yml:2: invalid YAML",
		vars + "a: 1\nb: {{ c }}":         "all.yml:2: a key must be a string; quote",
		vars + "a: 1\n---\nb: 2":          "all.yml:3: a second YAML document",
		vars + "a=hunter2":                "all.yml:1: expected a map of variables",
		vars + "a: &a [*a]":               "all.yml:1: values are nested more than 100 deep",
		vars + bomb:                       "has more than 1000000 values",
		"-- h.yml --\nall:\n  hosts: [a]": "h.yml:2: hosts of group all must be a map",
		"-- h.yml --\nall:\n  hosts:\n    ip: hunter2": "h.yml:3: the variables of " +
			"host ip must be a map",
		"-- h.yml --\na:\n  children:\n    a:": "h.yml:3: group a " +
			"cannot be a child of a",
		"-- h.yml --\nplugin: aws_ec2": "h.yml:1: this is " +
			"a dynamic inventory",
		"-- h.yml --\n- a": "h.yml:1: expected a map " +
			"of groups",
		"-- k.yml --\n" + kubeanCluster(
			"a"): "k.yml:5: the input has no ConfigMap a-hosts with hosts.yml",
		"-- k.yml --\n" + kubeanHosts("a", "all: [x"): "k.yml:7: invalid YAML",
		"-- k.yml --\n" + kubeanHosts("a", "all: {}") + kubeanHosts("b",
			"all: {}"): "k.yml:9: a second ConfigMap has hosts.yml",
		"-- k.yml --\n" + kubeanCluster("a") +
			kubeanCluster("b"): "k.yml:7: there are several Clusters; pick one with --name: a, b",
	} {
		t.Run(want, func(t *testing.T) {
			inventorytest.Enter(t, files)
			_, err := Load(Input{Path: "."})
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func kubeanCluster(name string) string {
	return fmt.Sprintf("---\napiVersion: kubean.io/v1alpha1\nkind: Cluster\nmetadata: {name: %s}\nspec: "+
		"{hostsConfRef: {name: %[1]s-hosts}}\n", name)
}

func kubeanHosts(name, hosts string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s-hosts}\ndata:\n  hosts.yml: |\n"+
		"    %s\n", name, hosts)
}

func TestPicksAKubeanCluster(t *testing.T) {
	text := kubeanCluster("a") + kubeanHosts("a",
		"all: {hosts: x}") + kubeanCluster("b") + kubeanHosts("b", "all: {hosts: y}")
	inv, err := Load(Input{Path: "-", Stdin: strings.NewReader(text), Cluster: "b"})
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprintln(inv.Name, len(inv.Hosts), inv.Hosts[0].Name, inv.Hosts[0].At); got != "b 1 y stdin:24\n" {
		t.Errorf("got %s", got)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	encode := func(order unicode.Endianness, mark unicode.BOMPolicy) func(string) string {
		return func(text string) string {
			wide, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
			return wide
		}
	}
	want := listing{map[string]map[string]any{"h": {"a": "é"}}, map[string][]string{"g": {"h"}}}
	for name, save := range map[string]func(string) string{
		"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
		"CR":               strings.NewReplacer("\n", "\r").Replace,
		"trailing blanks":  strings.NewReplacer("\n", "  \n").Replace,
		"byte order mark":  func(text string) string { return "\ufeff" + text },
		"no last line end": strings.TrimSpace,
		"UTF-16":           encode(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":         encode(unicode.BigEndian, unicode.UseBOM),
	} {
		for _, text := range []string{"[g]\nh a=é\n", "g:\n  hosts:\n    h:\n      a: é\n",
			`{"g": {"hosts": {"h": {"a": "é"}}}}`} {
			inv, err := Load(Input{Path: "-", Stdin: strings.NewReader(save(text))})
			if err != nil {
				t.Errorf("%s: %v", name, err)
			} else if diff := cmp.Diff(want, listingOf(t, inv)); diff != "" {
				t.Errorf("%s:\n%s", name, diff)
			}
		}
	}
}

func TestFolderWithOnlyINI(t *testing.T) {
	inventorytest.Enter(t, "[g]\nh\n-- cluster.yaml --\n-- credentials/key --\nnot an inventory\n")
	if inv := load(t, "."); inv.Host("h") == nil || inv.Name != "prod" || len(inv.Omissions) > 0 {
		t.Errorf("got %+v", inv)
	}
}

func TestStrayFilesInAFolder(t *testing.T) {
	inventorytest.Enter(t, `
[g]
h
-- cluster.yaml --
apiVersion: pando.dev/v1alpha1
-- other/group_vars/all.yml --
-- secrets.yml --
$ANSIBLE_VAULT;1.1;AES256
-- vault-pass --
hunter2`)
	inv := load(t, ".")
	var skipped []string
	for _, omission := range inv.Omissions {
		skipped = append(skipped, omission.At.File)
	}
	if got := fmt.Sprint(len(inv.Hosts), skipped); got != "1 [other/group_vars secrets.yml vault-pass cluster.yaml]" {
		t.Errorf("got %s", got)
	}
}

func TestLinkToAFolderAbove(t *testing.T) {
	inventorytest.Enter(t, "h\n")
	if err := os.Symlink(".", "again"); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(Input{Path: "."}); err == nil || !strings.Contains(err.Error(), "a link to a folder above") {
		t.Errorf("got %v", err)
	}
}
