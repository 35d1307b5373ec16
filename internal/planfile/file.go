// Package planfile saves what a preview showed, and checks that a later run does no more than that.
//
// A plan names objects, fields, hooks and steps. In place of values it has HMACs, whose key only those who can
// read the target can recover: see key.go. manifests.go and cluster.go make plans, and the check files compare.
package planfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/atomicfile"
	"github.com/pando-k8s/pando/internal/text/decode"
)

const (
	format   = 1
	maxBytes = 64 << 20
)

// Kind says what a plan is for.
type Kind string

// The kinds of plan.
const (
	ForManifests Kind = "ManifestPlan"
	ForCluster   Kind = "ClusterPlan"
)

// File is a saved plan. It has the one of Manifests and Cluster that Kind names.
type File struct {
	Kind   Kind `json:"kind"`
	Format int  `json:"format"`
	// Options are those that affect what a run does, by the names that the user knows. They are not secret.
	Options   map[string]string `json:"options"`
	Manifests *manifestPlan     `json:"manifests,omitempty"`
	Cluster   *clusterPlan      `json:"cluster,omitempty"`
	Target    target            `json:"target"`
	// Seal is the digest of all the rest.
	Seal string `json:"seal"`
}

// MismatchError lists how a run would differ from its plan.
type MismatchError struct{ Differences []string }

func (e *MismatchError) Error() string {
	return "the plan does not match:\n  " + strings.Join(e.Differences, "\n  ")
}

func mismatch(differences ...string) error {
	if len(differences) == 0 {
		return nil
	}
	return &MismatchError{differences}
}

// Write creates path in one step, as a file that only its owner can read. It replaces only a plan or an empty file.
func (f *File) Write(path string) error {
	if err := checkReplaceable(path); err != nil {
		return fmt.Errorf("write the plan: %w", err)
	}
	err := atomicfile.Write(path, func(file *os.File) error {
		encoder := json.NewEncoder(file)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(f)
	})
	if err != nil {
		return fmt.Errorf("write the plan %s: %w", path, err)
	}
	return nil
}

func checkReplaceable(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is a folder, a device or a pipe; name a file", path)
	case info.Size() == 0:
		return nil
	}
	data, err := readBounded(path)
	if err != nil {
		return err
	}
	if _, _, err := parseHeader(data); err != nil {
		return fmt.Errorf("%s exists and is not a plan, so it is left as it is; name another file", path)
	}
	return nil
}

func readBounded(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxBytes+1))
}

// Read reads a plan of the given kind.
func Read(path string, kind Kind) (*File, error) {
	data, err := readBounded(path)
	if err != nil {
		return nil, fmt.Errorf("read the plan: %w", err)
	}
	f, err := parse(data, kind)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

type header struct {
	Kind   Kind `json:"kind"`
	Format int  `json:"format"`
}

// parseHeader also returns data as UTF-8. It quotes nothing of a file that is not a plan, since that may be a Secret
// given by mistake.
func parseHeader(data []byte) (h header, text []byte, _ error) {
	if len(data) > maxBytes {
		return h, nil, fmt.Errorf("it is not a plan: it is larger than %d MiB", maxBytes>>20)
	}
	text, decodeErr := decode.Text(data)
	if decodeErr != nil {
		return h, nil, fmt.Errorf("it is not a plan: %w", decodeErr)
	}
	err := json.Unmarshal(text, &h)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(text[:min(int(syntax.Offset), len(text))], []byte("\n"))
		return h, nil, fmt.Errorf("it is not a plan, or is cut short: invalid JSON at line %d", line)
	}
	if err != nil || h.Format < 1 || (h.Kind != ForManifests && h.Kind != ForCluster) {
		return h, nil, errors.New("it is not a plan that Pando has saved")
	}
	return h, text, nil
}

func parse(data []byte, kind Kind) (*File, error) {
	header, data, err := parseHeader(data)
	switch {
	case err != nil:
		return nil, err
	case header.Format > format:
		return nil, fmt.Errorf("the plan is in format %d, which needs a newer Pando", header.Format)
	case header.Kind != kind:
		return nil, fmt.Errorf("it is a %s, and this command takes a %s", header.Kind, kind)
	}
	var f File
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&f); err != nil {
		return nil, fmt.Errorf("the plan is damaged: %w", err)
	}
	if (f.Manifests != nil) != (kind == ForManifests) || (f.Cluster != nil) != (kind == ForCluster) ||
		f.Seal == "" || !f.Target.isComplete() {
		return nil, errors.New("the plan is damaged: a part of it is missing")
	}
	return &f, nil
}

func (f File) sealWith(k key) string {
	f.Seal = ""
	return k.digest("seal", f)
}

// checkSealAndOptions returns the differences that both kinds of plan can have.
func (f *File) checkSealAndOptions(k key, options map[string]string) (differences []string) {
	if f.sealWith(k) != f.Seal {
		differences = append(differences, "the plan has been edited since it was saved")
	}
	for _, name := range differingKeys(f.Options, options) {
		differences = append(differences,
			fmt.Sprintf("%s is %q, and was %q in the plan", name, options[name], f.Options[name]))
	}
	return differences
}

// differingKeys returns, sorted, the keys whose values differ. A missing key counts as an empty value.
func differingKeys(a, b map[string]string) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return a[key] == b[key] })
}
