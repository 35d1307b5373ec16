package manifest_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/pando-k8s/pando/manifest"
)

const (
	// widget takes three lines.
	widget = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\n"
	secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n"
)

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\n"
}

func configMapJSON(name string) string {
	return `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "` + name + `"}}`
}

func mustParse(t testing.TB, text string) []manifest.Object {
	t.Helper()
	objects, err := manifest.Parse("f", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

// placed returns "name@file:line" for each object.
func placed(objects []manifest.Object) string {
	var all []string
	for _, o := range objects {
		all = append(all, o.GetName()+"@"+o.Position.String())
	}
	return strings.Join(all, " ")
}

func TestParseFindsEachObjectAndItsLine(t *testing.T) {
	for name, test := range map[string]struct{ text, want string }{
		"nothing":           {"", ""},
		"empty documents":   {"---\n# note\n---\n\n" + configMap("a") + "---\n---\nnull\n--- # end\n", "a@f:5"},
		"end markers":       {"%YAML 1.2\n---\n" + configMap("a") + "...\n" + configMap("b") + "...", "a@f:3 b@f:7"},
		"content at marker": {"--- " + configMapJSON("a") + "\n--- !!map\n" + configMap("b"), "a@f:1 b@f:2"},
		"marker in a block": {configMap("a") + "data:\n  x: |\n    ---\n    y\n", "a@f:1"},
		"indented":          {"  " + strings.ReplaceAll(configMap("a"), "\n", "\n  "), "a@f:1"},
		"joined JSON": {configMapJSON("a") + configMapJSON("b") + "\n\n" + configMapJSON("c"),
			"a@f:1 b@f:1 c@f:3"},
		"JSON and comment": {"# x\n" + configMapJSON("a") + " # y\n", "a@f:2"},
		"flow style":       {"{apiVersion: v1, kind: ConfigMap, metadata: {name: a},}", "a@f:1"},
		"joined with BOMs": {"\ufeff" + configMap("a") + "\ufeff---\n\ufeff" + configMap("b"), "a@f:1 b@f:5"},
		"empty List":       {"apiVersion: v1\nkind: List\nitems: []", ""},
		"nested Lists": {
			"apiVersion: v1\nkind: List\nitems:\n- " + configMapJSON("a") +
				"\n- apiVersion: v1\n  kind: List\n  items:\n  - " + configMapJSON("b"),
			"a@f:4 b@f:8",
		},
		"a kind that only looks like a list": {
			"apiVersion: x.io/v1\nkind: AllowList\nmetadata: {name: a}\nitems: [{cidr: x}]", "a@f:1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := placed(mustParse(t, test.text)); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestParseReadsFilesAsPeopleSaveThem(t *testing.T) {
	clean := configMap("a") + "data:\n  text: |\n    é😀\n    two\n---\n" + configMapJSON("b") + "\n"
	want := mustParse(t, clean)
	for name, e := range map[string]encoding.Encoding{
		"UTF-8":             unicode.UTF8,
		"UTF-8 with BOM":    unicode.UTF8BOM,
		"UTF-16LE with BOM": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE with BOM": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
			text, err := e.NewEncoder().String(strings.ReplaceAll(clean, "\n", lineEnd))
			if err != nil {
				t.Fatal(err)
			}
			got := mustParse(t, text)
			if placed(got) != placed(want) || !cmp.Equal(got[0].Object, want[0].Object) {
				t.Errorf("%s, %q: got %s %v", name, lineEnd, placed(got), got[0].Object)
			}
		}
	}
}

type fields = map[string]any

func TestParseGivesValuesTheirMeaning(t *testing.T) {
	for text, want := range map[string]any{
		"{on: x, 010: z, 1.10: a, null: b, yes: c}": fields{
			"on": "x", "010": "z", "1.10": "a", "null": "b", "yes": "c",
		},
		"[yes, Off, 'yes', ~, !!str 1]": []any{true, false, "yes", nil, "1"},
		"[0644, 0x10, 1_000, 2.0, 0.5, 1e3]": []any{int64(420), int64(16), int64(1000),
			int64(2), 0.5, int64(1000)},
		"[9007199254740993, 1.2.3, 12:30, =]": []any{int64(9007199254740993), "1.2.3", "12:30", "="},
		"[2024-01-02, 2024-01-02T03:04:05Z]":  []any{"2024-01-02", "2024-01-02T03:04:05Z"},
		"[&a {k: 1}, {k: 2, <<: *a}, {'<<': *a}]": []any{fields{"k": int64(1)}, fields{"k": int64(2)},
			fields{"<<": fields{"k": int64(1)}}},
		"|\n  the file ends here":               "the file ends here\n",
		"{<<: [{a: first}, {a: second, b: b}]}": fields{"a": "first", "b": "b"},
	} {
		if diff := cmp.Diff(want, mustParse(t, widget+"spec: "+text)[0].Object["spec"]); diff != "" {
			t.Errorf("%s:\n%s", text, diff)
		}
	}
}

func TestParseReadsJSONThatIsNotYAML(t *testing.T) {
	long := strings.Repeat("k", 2000)
	text := strings.TrimSuffix(configMapJSON("a"), "}") + ",\n\t\"data\":{\"" + long + `":"\ud83d\ude00\/\\"}}`
	if diff := cmp.Diff(fields{long: `😀/\`}, mustParse(t, text)[0].Object["data"]); diff != "" {
		t.Error(diff)
	}
}

func TestAliasesShareNoMemory(t *testing.T) {
	o := mustParse(t, widget+"a: &x {k: v}\nb: *x")[0]
	o.Object["a"].(fields)["k"] = "changed"
	if got := o.Object["b"].(fields)["k"]; got != "v" {
		t.Errorf("b.k is %q", got)
	}
}

func TestParseNamesTheLineAndCauseAndNoSecret(t *testing.T) {
	for name, test := range map[string]struct{ text, want string }{
		"repeated key": {secret + "stringData:\n  a: hunter2\n  a: hunter2\n",
			`f:6: key "a" is repeated: it is also at f:5`},
		"repeated JSON key": {"{\"kind\": \"hunter\",\n\"kind\": \"hunter2\"}",
			`f:2: key "kind" is repeated: it is also at f:1`},
		"missing separator": {secret + secret,
			"f:4: key \"apiVersion\" is repeated: it is also at f:1; if these are two objects"},
		"indentation": {secret + "stringData:\n    a: b\n    c: d\n  e: hunter2\n  f: g\n",
			"f:7: invalid YAML: did not find expected key; check the indentation"},
		"later document": {widget + "---\n" + secret + "stringData:\n  a: hunter2: x\n",
			"f:9: invalid YAML: mapping values"},
		"tab": {secret + "stringData:\n\ta: hunter2\n",
			"f:5: invalid YAML: found character that cannot start any token; indent with spaces"},
		"open quote": {secret + "stringData:\n  a: \"hunter2\n  b: c\n",
			"f:5: invalid YAML: found unexpected end of stream"},
		"star": {secret + "stringData:\n  a: *hunter2\n  b: c\n",
			"f:5: invalid YAML: an alias names no anchor"},
		"bang": {secret + "stringData:\n  a: !hunter2\n", "f:5: the value has an unknown YAML tag"},
		"wrong tag": {secret + "stringData:\n  a: !!int hunter2\n",
			"f:5: the value does not fit its tag !!int"},
		"control character": {secret + "stringData:\n  a: hunter2\x01\n  b: c\n",
			"f:5: invalid YAML: control characters"},
		"Latin-1": {secret + "stringData:\n  a: hunter2\xe9\n",
			"f:5: the text is neither UTF-8 nor UTF-16"},
		"UTF-16 without BOM": {"a\x00:\x00", "f:1: the text is neither UTF-8 nor UTF-16 with a byte order mark"},
		"UTF-32":             {"\xff\xfe\x00\x00a\x00\x00\x00", "f:1: the text is neither UTF-8 nor UTF-16"},
		"CR CR LF":           {secret + "type: a\r\r\n", "f:4: the line ends with CR CR LF"},
		"cut UTF-16":         {"\xff\xfea\x00b", "f: the file starts like UTF-16"},
		"no-break space": {secret + "stringData:\n\u00a0\u00a0a: hunter2\n",
			"f:5: the line is indented with no-break spaces"},
		"pasted space": {secret + "type:\u00a0a\ndata: {}\n",
			"f:4: invalid YAML: the line has a no-break space"},
		"Markdown fence": {"```yaml\n" + secret + "```\n", "f:1: invalid YAML: this is a Markdown fence"},
		"JSON comment":   {"// note\n{\n\"a\": 1}", "f:1: invalid YAML: a comment starts with #"},
		"template":       {secret + "stringData:\n  a: {{ hunter2 }}\n", "f:5: a key must be a string"},
		"number": {secret + "stringData:\n  a: 31337\n",
			"f:5: Secret s: stringData.a must be a string, not a number; put it in quotes"},
		"not base64":   {secret + "data:\n  a: hunter2\n", "f:5: Secret s: data.a is not valid base64"},
		"data as text": {secret + "data: hunter2\n", "f:4: Secret s: data must be a map, not a string"},
		"value in a key": {secret + "stringData: {password:hunter2}\n",
			"f:4: Secret s: stringData has a key that is not valid"},
		"value in a data key": {secret + "data:\n  a=hunter2: 31337\n",
			"f:5: Secret s: data has a key that is not valid"},
		"repeated bad key": {secret + "stringData: {a:hunter2, a:hunter2}\n", "f:4: key (hidden) is repeated"},
		"bare text":        {"hunter2", "f:1: this is a string, not a Kubernetes object"},
		"broken JSON": {configMapJSON("a") + "\n{\n\"a\": \"b\"\n\"c\": \"hunter2\"}",
			"f:4: invalid JSON: unexpected character after object key:value pair"},
		"cut JSON":           {"{\"a\":\n\"hunter2", "f:2: invalid JSON: unexpected end"},
		"text after a value": {"  kind: A\nhunter2: x\n", "f:2: invalid YAML"},
		"infinity":           {widget + "spec: .inf", "f:4: Kubernetes has no infinite"},
		"bad merge":          {widget + "spec: {<<: 1}", "f:4: the merge key << takes a map"},
		"no apiVersion": {"apiversion: v1\nkind: A\nmetadata: {name: a}",
			`f:1: A a: apiVersion is missing; "apiversion" must be spelled "apiVersion"`},
		"bad apiVersion": {"kind: A\napiVersion: a/b/c\nmetadata: {name: a}",
			"f:2: A a: apiVersion must be GROUP/VERSION"},
		"no kind": {"apiVersion: v1\nmetadata: {name: a}", "f:1: object a: kind is missing"},
		"no name": {"apiVersion: v1\nkind: A\nmetadata: {}", "f:3: A: metadata.name is missing"},
		"generateName": {"apiVersion: v1\nkind: A\nmetadata: {generateName: a}",
			"f:3: A: metadata.generateName would make a new object"},
		"path in a name": {configMap("../a"), "f:3: ConfigMap ../a: metadata.name may not"},
		"numeric namespace": {configMap("a, namespace: 2024"),
			"f:3: ConfigMap a: metadata.namespace must be a string"},
		"boolean label": {configMap("a, labels: {x: no}"),
			"f:3: ConfigMap a: metadata.labels.x must be a string, not a boolean"},
		"other YAML":          {"replicas: 1", "f:1: this is not a Kubernetes object"},
		"List without items":  {"apiVersion: v1\nkind: List\nitem: []", "f:1: the List has no field items"},
		"List of non-objects": {"apiVersion: v1\nkind: List\nitems:\n- 1", "f:4: this is a number"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := manifest.Parse("f", []byte(test.text))
			if _, ok := errors.AsType[*manifest.Error](err); !ok || !strings.Contains(err.Error(), test.want) {
				t.Fatalf("got %v\nwant %s", err, test.want)
			}
			if strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "31337") {
				t.Errorf("the error shows a value: %v", err)
			}
		})
	}
}

func TestParseReportsEveryErrorAlongWithTheValidObjects(t *testing.T) {
	text := configMap("a") + "data: {k: a, k: b}\n---\n" + configMap("b") + "---\nx: [\n---\n" +
		"apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: A, kind: A, metadata: {name: c}}\n- " +
		configMapJSON("d")
	objects, err := manifest.Parse("f", []byte(text))
	if got := placed(objects); got != "b@f:6 d@f:16" {
		t.Errorf("objects: %s", got)
	}
	if diff := cmp.Diff([]string{"f:4", "f:10", "f:15"}, errorPositions(t, err)); diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func errorPositions(t *testing.T, err error) (positions []string) {
	t.Helper()
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		t.Fatalf("not a list of errors: %v", err)
	}
	for _, err := range joined.Unwrap() {
		located, ok := errors.AsType[*manifest.Error](err)
		if !ok {
			t.Fatalf("not a *manifest.Error: %v", err)
		}
		positions = append(positions, located.Position.String())
	}
	return positions
}

func aliasBomb(levels int) string {
	text := widget + "l0: &l0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i <= levels; i++ {
		text += fmt.Sprintf("l%d: &l%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*l%d,", i-1), 10))
	}
	return text
}

func TestParseRefusesInputPastTheLimits(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	mustParse(t, widget+"spec: "+nested(199))
	mustParse(t, aliasBomb(3))
	for name, test := range map[string]struct{ text, want string }{
		"deep":           {widget + "spec: " + nested(200), "f:4: nesting is deeper than the limit of 200"},
		"very deep":      {widget + "spec: " + nested(50_000), "f:4: nesting is deeper"},
		"very deep JSON": {`{"a":` + nested(50_000) + "}", "f:1: nesting is deeper"},
		"circular alias": {widget + "spec: &a [*a]", "f:4: through this alias, nesting is deeper"},
		"circular merge": {widget + "spec: &a {<<: *a}", "f:4: through this alias, nesting is deeper"},
		"alias bomb":     {aliasBomb(30), "aliases expand past the limit"},
		"long aliases": {widget + "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 40) + "]",
			"f:5: aliases expand"},
		"many small ones": {strings.Repeat(widget+"a: &a "+strings.Repeat("x", 1<<15)+"\nb: ["+strings.Repeat("*a,",
			900)+"]\n---\n", 12), "aliases expand"},
		"short values": {widget + "spec: [" + strings.Repeat("a,", 4<<20) + "]",
			"f:1: the object is larger than 3 MiB"},
		"short items": {"kind: List\nitems:\n" + strings.Repeat("- 1\n", 2<<20),
			"f:1: the object is larger than 3 MiB"},
		"large by alias": {widget + "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [*a, *a]",
			"f:1: Widget w: the object is larger"},
		"many objects": {strings.Repeat(widget+"---\n", 100_001),
			"f:400001: the input has more than the limit of 100,000 objects"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := manifest.Parse("f", []byte(test.text)); err == nil ||
				!strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v\nwant %s", err, test.want)
			}
		})
	}
}

func TestParseTakesLargeTextThatHoldsSmallObjects(t *testing.T) {
	item := "- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: " + strings.Repeat("x", 1<<20) + "}}\n"
	for name, text := range map[string]string{
		"a List":      "apiVersion: v1\nkind: List\nitems:\n" + strings.Repeat(item, 4),
		"comments":    widget + strings.Repeat("# "+strings.Repeat("x", 1<<10)+"\n", 4<<10),
		"indentation": widget + "spec:\n" + strings.Repeat(strings.Repeat(" ", 1<<10)+"- a\n", 4<<10),
		"escapes":     widget + `spec: "` + strings.Repeat(`\u00e9`, 600_000) + `"`,
	} {
		if objects, err := manifest.Parse("f", []byte(text)); err != nil || len(objects) == 0 {
			t.Errorf("%s: %d objects, %v", name, len(objects), err)
		}
	}
}

// numberedLines returns n lines of a format that takes the line's number.
func numberedLines(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format+"\n", i)
	}
	return text.String()
}

func TestParseListsTheFirstErrorsAndCountsTheRest(t *testing.T) {
	_, err := manifest.Parse("f", []byte(configMap("a")+"data:\n"+numberedLines("  k%d: 1", 5000)))
	positions := errorPositions(t, err)
	if len(positions) != 101 || positions[0] != "f:5" || positions[99] != "f:104" ||
		!strings.Contains(err.Error(), "\nand 4900 more") {
		t.Errorf("got %v", err)
	}
}

func TestAtFindsAFieldOrItsNearestAncestor(t *testing.T) {
	o := mustParse(t, "# note\n---\n"+widget+
		"base: &base\n  image: x\nspec:\n  containers:\n  - name: a\n  - name: b\n    <<: *base\n")[0]
	for path, want := range map[string]int{
		"spec": 8, "spec containers 1": 11, "spec containers 1 image": 7, "spec containers 1 env 0": 11,
		"spec containers 7": 9, "absent": 3,
	} {
		if got := o.At(strings.Fields(path)...); got.Line != want {
			t.Errorf("At(%s) = %s, want line %d", path, got, want)
		}
	}
}

func TestItemsTakeTheListsTypeByDefault(t *testing.T) {
	list := mustParse(t,
		"apiVersion: v1\nkind: ConfigMapList\nitems:\n- metadata: {name: a}\n  data: {}\n- data: {}\n")[0]
	items, err := list.Items()
	if placed(items) != "a@f:4" || items[0].GetKind() != "ConfigMap" || items[0].GetAPIVersion() != "v1" ||
		items[0].At("data").Line != 5 {
		t.Errorf("got %v", items)
	}
	if err == nil || err.Error() != "f:6: ConfigMap: metadata.name is missing" {
		t.Errorf("got %v", err)
	}
}

func TestParseRefusesASecretValueThatACommaHasSplit(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: "
	for _, split := range []string{"{p: abc,Hunter2}", "{ p: abc,Hunter2 }", "{p: abc,Hunter2, user: me}"} {
		_, err := manifest.Parse("in.yaml", []byte(secret+split))
		if err == nil || !strings.Contains(err.Error(), "contains a comma") ||
			strings.Contains(err.Error(), "Hunter2") {
			t.Errorf("%s: got %v, want an error about the comma that does not show the value", split, err)
		}
	}
	for _, valid := range []string{`{p: "a,b"}`, "{p: a, q: }", "{p: a, q: , r: null}", "\n  p: a,b\n  q:"} {
		if _, err := manifest.Parse("in.yaml", []byte(secret+valid)); err != nil {
			t.Errorf("%s: %v", valid, err)
		}
	}
}
