package redact_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pando-k8s/pando/internal/redact"
)

func forSecret(t *testing.T, document string) *redact.Redactor {
	t.Helper()
	var decoded any
	if err := json.Unmarshal([]byte(document), &decoded); err != nil {
		t.Fatal(err)
	}
	var r redact.Redactor
	r.AddSecret(decoded)
	return &r
}

func TestValuesAreHiddenAndNamesStay(t *testing.T) {
	const login = `{"metadata": {"name": "postgres-login", "namespace": "postgres"}, "data": {"admin-user": "YWRtaW4="},
		"stringData": {"user": "postgres", "password": "password", "db-password": "1",
			"cert": "first line\nsecond line\n"}}`
	for _, test := range []struct{ secret, text, want string }{
		{login, `"helm" owns .data.admin-user, .data.password, .data.db-password`, ""},
		{login, `data[password]: Required value`, ""},
		{login, `secrets "postgres-login" is forbidden in the namespace "postgres"`, ""},
		{login, `cluster-admin, administrator, v1, 10.0.0.1`, ""},
		{login, `"admin" (YWRtaW4=) is as weak as password, postgres or 1.`,
			`"(hidden)" ((hidden)) is as weak as (hidden), (hidden) or (hidden).`},
		{login, `cannot parse second line`, `cannot parse (hidden)`},
		{login, `got x\nadmin`, `got x\n(hidden)`},
		{login, `patch "{\"data\":{\"other\":\"c2VjcmV0\"}}" or [115 101 99]`, `patch (hidden) or (hidden)`},
		{`{"stringData": {"password:hunter2": null}}`, `data[password:hunter2]: bad, as is hunter2`,
			`data[(hidden)]: bad, as is (hidden)`},
		{`{"stringdata": {"k": "hunter2"}}`, `unknown field "stringdata": hunter2`,
			`unknown field "stringdata": (hidden)`},
		{`[{"op": "add", "path": "/data/k", "value": "hunter2"}]`, `add /data/k: hunter2`, `add /data/k: (hidden)`},
		{`{"stringData": {"a": "abcdefgh", "b": "efghijkl", "c": "hidden", "d": " "}}`,
			`a abcdefghijkl z`, `a (hidden) z`},
	} {
		want := test.want
		if want == "" {
			want = test.text
		}
		if got := forSecret(t, test.secret).Text(test.text); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestNoSpellingOfAValueIsLeft(t *testing.T) {
	const core = "S3cr3t"
	for seed := range 300 {
		value := rapid.String().Example(seed) + core + rapid.String().Example(seed+1000)
		encoded := base64.StdEncoding.EncodeToString([]byte(value))
		inJSON, _ := json.Marshal(value)
		text := fmt.Sprintf("%s, %q, %s, %s, %v, %#v, %s", value, value, inJSON, url.QueryEscape(value), []byte(value),
			[]byte(value), encoded)
		for _, given := range []string{value, encoded} {
			var r redact.Redactor
			r.Add(given)
			got := r.Text(text)
			for _, leak := range []string{core, encoded, "83 51 99", "0x53, 0x33"} {
				if strings.Contains(got, leak) {
					t.Errorf("seed %d: %q is left in %q", seed, leak, got)
				}
			}
		}
	}
}

func TestTheZeroRedactorChangesNothing(t *testing.T) {
	const text = `patch "{}" is [1 2 3]`
	if got := new(redact.Redactor).Text(text); got != text {
		t.Errorf("got %s", got)
	}
}

func TestURLCredentials(t *testing.T) {
	got := redact.URLCredentials("clone https://me:p@ss@git.example/a@v1 failed")
	if want := "clone https://git.example/a@v1 failed"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLog(t *testing.T) {
	got := redact.Log("token abcdef.0123456789abcdef via http://ops:p@ss@proxy:3128/x and https://10.0.0.1:6443/readyz")
	if want := "token abcdef.*** via http://ops:***@proxy:3128/x and https://10.0.0.1:6443/readyz"; got != want {
		t.Errorf("got %s", got)
	}
}
