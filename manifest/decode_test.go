package manifest_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/manifest"
)

type host struct {
	Address string            `json:"address"`
	Port    *uint16           `json:"port,omitempty"`
	Labels  map[string]string `json:"labels"`
}

type config struct {
	metav1.TypeMeta `json:",inline"`
	Version         string          `json:"version"`
	Paused          bool            `json:"paused"`
	Hosts           []host          `json:"hosts"`
	Timeout         metav1.Duration `json:"timeout"`
	Extra           map[string]any  `json:"extra"`
}

func TestDecodeFillsATypedValue(t *testing.T) {
	got := config{Version: "default"}
	text := "\ufeff---\r\nkind: K\r\npaused: yes\r\ntimeout: 2s\r\nextra: {n: 1}\r\nhosts:\r\n- &h {address: a, " +
		"port: 22}\r\n- {<<: *h, address: b}\r\n---\r\n"
	if err := manifest.Decode("f", []byte(text), &got); err != nil {
		t.Fatal(err)
	}
	want := config{
		TypeMeta: metav1.TypeMeta{Kind: "K"}, Version: "default", Paused: true, Timeout: metav1.Duration{
			Duration: 2 * time.Second,
		},
		Hosts: []host{{Address: "a", Port: new(uint16(22))}, {Address: "b", Port: new(uint16(22))}},
		Extra: fields{"n": int64(1)},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if at := manifest.Locate("f", []byte(text), "hosts", "1", "address"); at.String() != "f:8" {
		t.Errorf("the second address is at %s", at)
	}
}

func TestDecodeReportsEveryError(t *testing.T) {
	for text, want := range map[string]string{
		"version: 1.30\nPaused: true\ntimeout: soon\nhosts:\n- addrezz: a\n  port: 70000\n" +
			"- labels: {a: [b]}\n  colour: red\n- h\nkind: a\nkind: b": "" +
			`f:1: version must be a string, not a number; put it in quotes
f:2: Paused is an unknown field; did you mean "paused"?
f:3: timeout is not valid: time: invalid duration "soon"
f:5: hosts[0].addrezz is an unknown field; did you mean "address"?
f:6: hosts[0].port must be a whole number that fits uint16
f:7: hosts[1].labels.a must be a string, not a list
f:8: hosts[1].colour is an unknown field; the fields here are address, labels, port
f:9: hosts[2] must be a map, not a string
f:11: key "kind" is repeated: it is also at f:10; if these are two objects, put a line of --- between them`,
		"- a":                   "f:1: the document must be a map, not a list",
		"kind: a\n---\nkind: b": "f:3: a second document starts here, but this file takes only one",
	} {
		var got config
		if err := manifest.Decode("f", []byte(text), &got); err == nil || err.Error() != want || got.Kind != "" {
			t.Errorf("got %+v and\n%v\nwant\n%s", got, err, want)
		}
	}
}
