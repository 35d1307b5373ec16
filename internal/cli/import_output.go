package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/yaml"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cli/ui"
	"github.com/pando-k8s/pando/internal/cluster/kubespray"
)

// printImported writes a Cluster for people to keep and edit: its fields stand in the order of the API.
func printImported(out io.Writer, c *v1alpha1.Cluster, format string) error {
	data, err := json.MarshalIndent(struct {
		APIVersion string `json:"apiVersion"`
		*v1alpha1.Cluster
	}{c.APIVersion, c}, "", "  ")
	if err != nil {
		return err
	}
	if format == "json" {
		_, err = fmt.Fprintf(out, "%s\n", data)
		return err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return err
	}
	restyle(&document)
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode(&document); err != nil {
		return err
	}
	return encoder.Close()
}

// restyle turns JSON's style into YAML's. Short lists of words stay on one line.
func restyle(node *yaml.Node) {
	if node.Kind == yaml.ScalarNode {
		// Kubernetes reads YAML 1.1, in which more words need quotes than this encoder knows of.
		if plain, err := kyaml.Marshal(node.Value); err == nil && string(plain) == node.Value+"\n" {
			node.Style = 0
		} else if strings.Contains(node.Value, "\n") {
			node.Style = yaml.LiteralStyle // the encoder still quotes a text that a block cannot hold
		}
		return
	}
	nested := slices.ContainsFunc(node.Content, func(n *yaml.Node) bool { return n.Kind != yaml.ScalarNode })
	if node.Kind != yaml.SequenceNode || nested || len(node.Content) > 3 {
		node.Style = 0
	}
	for _, child := range node.Content {
		restyle(child)
	}
}

func printImportNotes(out io.Writer, notes []kubespray.Note) {
	for _, section := range []struct {
		class kubespray.Class
		title string
		lines func([]kubespray.Note) []string
	}{
		// What matters most comes last, where a terminal shows it.
		{kubespray.Sample, "Not carried over, and still as in Kubespray's sample", sampleLines},
		{kubespray.Dropped, "Not carried over", noteLines},
		{kubespray.Check, "Check before you apply", noteLines},
	} {
		notes := slices.DeleteFunc(slices.Clone(notes), func(n kubespray.Note) bool { return n.Class != section.class })
		if len(notes) > 0 {
			title := ui.StyleFor(out).Bold(fmt.Sprintf("%s (%d):", section.title, len(notes)))
			fmt.Fprintf(out, "\n%s\n%s\n", title, ui.Printable(strings.Join(section.lines(notes), "\n")))
		}
	}
}

func noteLines(notes []kubespray.Note) []string {
	lines := make([]string, len(notes))
	for i, note := range notes {
		place := ""
		if note.At.File != "" {
			place = note.At.String() + ": "
		}
		lines[i] = "  " + place + note.Subject + " " + note.Reason
	}
	return lines
}

// sampleLines folds the notes that share a file and a reason into a paragraph of NAME:LINE.
func sampleLines(notes []kubespray.Note) []string {
	const width = 110
	var lines []string
	for file := ""; len(notes) > 0; {
		first := notes[0]
		if first.At.File != file {
			file, lines = first.At.File, append(lines, "  "+first.At.File)
		}
		lines = append(lines, "    each "+first.Reason+":", "     ")
		notes = slices.DeleteFunc(notes, func(note kubespray.Note) bool {
			if note.At.File != file || note.Reason != first.Reason {
				return false
			}
			word := fmt.Sprintf(" %s:%d", note.Subject, note.At.Line)
			if len(lines[len(lines)-1])+len(word) > width {
				lines = append(lines, "     ")
			}
			lines[len(lines)-1] += word
			return true
		})
	}
	return lines
}
