package addon

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/pando-k8s/pando/internal/addon/chart"
	"github.com/pando-k8s/pando/internal/addon/tree"
	"github.com/pando-k8s/pando/internal/cluster/bundle"
)

// snapshotFormat is the version of storedSnapshot.
const snapshotFormat = 1

// storedSnapshot is a document of a bundle, as JSON in gzip.
type storedSnapshot struct {
	Format   int       `json:"format"`
	Snapshot *snapshot `json:"snapshot"`
}

// archive keeps charts, commits and artifacts in bundles, for sites that cannot reach them.
type archive struct {
	// offline may be nil.
	offline *bundle.Bundle
	// fetched has all that was asked for, by its name in a bundle.
	fetched map[string]*snapshot
}

func documentName(at location) string { return "source-" + digestJSON(at)[:32] }

// through returns a location's snapshot from the bundle, or else from fetch. a may be nil.
func (a *archive) through(at location, fetch func() (*snapshot, error)) (found *snapshot, err error) {
	if a == nil {
		return fetch()
	}
	name := documentName(at)
	if found = a.fetched[name]; found != nil && (found.Tree != nil || found.Chart != nil) {
		return found, nil
	}
	if sum := a.checksumOf(name); sum != "" {
		if found, err = a.read(sum); err != nil {
			err = fmt.Errorf("read %s from the bundle: %w", at.shownURL(), err)
		}
	} else if found, err = fetch(); err != nil {
		err = a.withRemedy(err)
	}
	if err == nil {
		a.fetched[name] = found
	}
	return found, err
}

// withRemedy is for a failed download, which the right bundle would have spared.
func (a *archive) withRemedy(err error) error {
	if a.offline == nil {
		return err
	}
	return fmt.Errorf("%w; the bundle does not have this source, so build one for this Cluster with "+
		"`pando bundle build -f`", err)
}

func (a *archive) checksumOf(name string) string {
	if a.offline == nil {
		return ""
	}
	if i := slices.IndexFunc(a.offline.Documents, func(f bundle.File) bool {
		return f.Name == "addons/"+name
	}); i >= 0 {
		return a.offline.Documents[i].SHA256
	}
	return ""
}

func (a *archive) read(sha256 string) (*snapshot, error) {
	data, err := a.offline.Document(sha256)
	if err != nil {
		return nil, err
	}
	return decodeSnapshot(data)
}

func decodeSnapshot(data []byte) (*snapshot, error) {
	content, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	var stored storedSnapshot
	err = json.NewDecoder(io.LimitReader(content, 2*tree.MaxBytes)).Decode(&stored)
	found := stored.Snapshot
	switch {
	case stored.Format > snapshotFormat:
		return nil, fmt.Errorf("it has format %d, and this Pando reads up to %d; upgrade Pando",
			stored.Format, snapshotFormat)
	case err != nil:
		return nil, err
	case found == nil || (found.Tree == nil) == (found.Chart == nil):
		return nil, errors.New("it has neither files nor a chart")
	case found.Chart != nil:
		found.Chart, err = chart.FromFiles(found.Chart.Files)
	}
	return found, err
}

func (s *snapshot) encode() []byte {
	var out bytes.Buffer
	content := gzip.NewWriter(&out)
	// Neither can fail: a snapshot has only strings and bytes, and goes to memory.
	_ = json.NewEncoder(content).Encode(storedSnapshot{snapshotFormat, s})
	_ = content.Close()
	return out.Bytes()
}
