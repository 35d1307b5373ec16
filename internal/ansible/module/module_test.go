package module

import (
	"encoding/json"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

func TestANewerProtocolIsRefusedByName(t *testing.T) {
	for in, want := range map[string]string{
		`{"protocol": 2, "args": "in a new shape"}`: "uses protocol 2, but the pando on the task's host knows only 1",
		`{"protocol": 1, "args": "hunter2"}`:        "holds no task",
		`hunter2`:                                   "holds no task",
	} {
		var out strings.Builder
		err := Serve(t.Context(), strings.NewReader(in), &out, "")
		if got := out.String(); err != nil || !strings.HasPrefix(got, "\n"+`{"protocol":1,`) ||
			!strings.Contains(got, `"failed":true`) || !strings.Contains(got, want) ||
			strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %s, %v", in, got, err)
		}
	}
}

type documentedOption struct {
	Aliases    []string                    `json:"aliases"`
	Suboptions map[string]documentedOption `json:"suboptions"`
}

type documentation struct {
	Options   map[string]documentedOption `json:"options"`
	Fragments []string                    `json:"extends_documentation_fragment"`
}

func readDocumentation(t *testing.T, file, variable string) (doc documentation) {
	source, err := os.ReadFile("../collection/plugins/" + file)
	if err == nil {
		err = yaml.Unmarshal(regexp.MustCompile(`(?s)` + variable + ` = r"""(.*?)"""`).FindSubmatch(source)[1], &doc)
	}
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func documentedNames(prefix string, options map[string]documentedOption) (names []string) {
	for name, option := range options {
		names = append(names, prefix+strings.Join(append([]string{name}, option.Aliases...), ","))
		names = append(names, documentedNames(prefix+name+".", option.Suboptions)...)
	}
	return names
}

func acceptedNames(prefix string, v reflect.Type) (names []string) {
	if v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	if v.Kind() != reflect.Struct {
		return nil
	}
	for _, p := range paramsOf(reflect.New(v).Elem()) {
		names = append(names, prefix+strings.Join(p.names, ","))
		names = append(names, acceptedNames(prefix+p.names[0]+".", p.value.Type())...)
	}
	return names
}

func TestTheDocumentationHasExactlyTheParameters(t *testing.T) {
	for _, name := range []string{"k8s", "k8s_info", "k8s_scale", "k8s_json_patch"} {
		doc := readDocumentation(t, "modules/"+name+".py", "DOCUMENTATION")
		documented := documentedNames("", doc.Options)
		for _, fragment := range doc.Fragments {
			variable := strings.Replace(fragment[strings.LastIndex(fragment, ".")+1:], "options", "documentation", 1)
			options := readDocumentation(t, "doc_fragments/options.py", strings.ToUpper(variable)).Options
			documented = append(documented, documentedNames("", options)...)
		}
		accepted := append(acceptedNames("", reflect.TypeFor[connection]()),
			acceptedNames("", reflect.TypeOf(newModule(name)))...)
		slices.Sort(documented)
		slices.Sort(accepted)
		if diff := cmp.Diff(slices.Compact(documented), accepted); diff != "" {
			t.Errorf("%s (-documented +accepted):\n%s", name, diff)
		}
	}
}

func TestValuesMeanWhatTheyMeanToAnsible(t *testing.T) {
	documents, err := parseYAML([]byte("\ufeffbase: &b {a: 1, c: 2}\r\nmerged: {<<: *b, c: 3}\r\n"+
		"list: [y, no, 'no', 0644, 0o17, 089, 1e3, 1.5e+3, 1_000, 2024-01-01, ~, OMIT]\r\n1: OMIT\r\n"), "OMIT")
	got, _ := json.Marshal(documents)
	want := `[{"base":{"a":1,"c":2},"list":["y",false,"no",420,"0o17","089","1e3",1500,1000,"2024-01-01",null],` +
		`"merged":{"a":1,"c":3}}]`
	if err != nil || string(got) != want {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
}

func TestJSONEscapesCountOnlyInDoubleQuotes(t *testing.T) {
	const escapes = `a\/b\ud83d\uDD25`
	for text, want := range map[string]any{
		`"` + escapes + `"`:     "a/b🔥",
		`{"` + escapes + `":1}`: object{"a/b🔥": int64(1)},
		`"\\/ \\\/ \\ud83d"`:    `\/ \/ \ud83d`,
		`'` + escapes + `'`:     escapes,
		escapes:                 escapes,
		`|-` + "\n " + `"\/"`:   `"\/"`,
		mask + `/ \/`:           mask + `/ \/`,
	} {
		if got, err := parseYAML([]byte(text), ""); err != nil || !cmp.Equal(got, []any{want}) {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
}

// FuzzDefinitions also checks that a second apply of what was parsed changes nothing.
func FuzzDefinitions(f *testing.F) {
	for _, seed := range []string{
		"kind: Pod\nspec: {containers: [{name: a, env: [{name: b}, {name: b}]}, 3]}", "&a [*a]", "? [a]\n: b",
		"kind: List\nitems: [{kind: Service, spec: {ports: [{port: 1}], type: null}}]", "a: .inf", "a: !!int b",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		documents, _ := parseYAML([]byte(text), "")
		definitions, _ := flatten(documents, target{APIVersion: "v1"})
		for _, d := range definitions {
			kind := wrap(d).GetKind()
			once := threeWay(kind, d, d, d)
			if twice := threeWay(kind, d, d, once); difference(kind, once, twice).Before != nil {
				t.Errorf("%v became %v", once, twice)
			}
		}
	})
}
