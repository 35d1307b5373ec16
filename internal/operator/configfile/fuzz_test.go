package configfile

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// FuzzParse also checks that what the operator publishes of a config can be read back.
func FuzzParse(f *testing.F) {
	f.Add("labelKeys: [team, \"a/*\"]\nwatches:\n- {version: v1, kind: Secret}\nmaxDepth: 3\n" +
		"downloadHosts: [\"*.example\"]\n")
	f.Add("namingPolicies:\n- {root: \"^team-(?P<team>.*)$\", match: \"^team-${team}-\"}\n")
	f.Fuzz(func(t *testing.T, text string) {
		config, err := Parse("config.yaml", []byte(text), nil)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "config.yaml") {
				t.Fatalf("the error names no place: %v", err)
			}
			return
		}
		config.MayDownload("files.example")
		published, err := yaml.Marshal(config.Settings)
		if err != nil {
			t.Skip("YAML cannot represent it")
		}
		if _, err := Parse("published", published, nil); err != nil {
			t.Fatalf("%v in:\n%s", err, published)
		}
	})
}
