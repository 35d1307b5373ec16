package converge

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge/kubeapi"
)

// supportFormat is the version of a support bundle's layout.
const supportFormat = 1

// supportIndex is a support bundle's index.json.
type supportIndex struct {
	Format int       `json:"format"`
	Pando  string    `json:"pando"`
	Taken  time.Time `json:"taken"`
	// Missing says what could not be gathered, and why.
	Missing []cluster.Problem `json:"missing,omitempty"`
	Status  cluster.Status    `json:"status"`
}

// SupportBundle writes a tar.gz with the versions, units and logs of all hosts, and what the API says if it answers.
// It takes no lock, changes nothing, and returns what it could not gather.
func (c *Connection) SupportBundle(ctx context.Context, out io.Writer, pando string) ([]cluster.Problem, error) {
	state, err := c.Observe(ctx)
	if err != nil {
		return nil, err
	}
	compressed := gzip.NewWriter(out)
	archive := &supportArchive{tar: tar.NewWriter(compressed), root: c.Spec().Name + "-support/", taken: state.Now}
	err = inParallel(ctx, c.hosts.list, func(ctx context.Context, h *hostConn) error {
		files, err := gatherFrom(ctx, h)
		if err != nil {
			archive.miss(cluster.Problem{Host: h.name(), Reason: err.Error()})
			return ctx.Err()
		}
		return archive.add("hosts/"+h.name()+"/", files)
	})
	if err != nil {
		return nil, err
	}
	if len(archive.missing) == len(c.hosts.list) {
		return nil, &BlockedError{archive.missing}
	}
	files := map[string]string{}
	if state.Available {
		err = c.gateway.withAPI(ctx, func(ctx context.Context, api *kubeapi.Client) error {
			files = api.SupportFiles(ctx)
			return nil
		})
	} else {
		archive.miss(cluster.Problem{Reason: "the cluster does not answer: " + state.UnavailableReason})
	}
	index, encodeErr := json.MarshalIndent(supportIndex{
		Format: supportFormat, Pando: pando, Taken: state.Now.UTC(), Missing: archive.missing,
		Status: cluster.Describe(c.Spec(), c.operation, state),
	}, "", "  ")
	files["index.json"] = string(index)
	hide := c.resolved.SupportRedactor()
	for name, text := range files {
		files[name] = hide(text)
	}
	return archive.missing, errors.Join(err, encodeErr, archive.add("", files), archive.tar.Close(), compressed.Close())
}

func gatherFrom(ctx context.Context, h *hostConn) (map[string]string, error) {
	switch {
	case h.Conn == nil:
		return nil, errors.New(h.state().Error)
	case h.belongsElsewhere():
		return nil, errors.New("it belongs to another cluster")
	}
	return h.SupportFiles(ctx)
}

// supportArchive takes the files of many hosts at once.
type supportArchive struct {
	root  string
	taken time.Time

	mu      sync.Mutex // guards the fields below
	tar     *tar.Writer
	missing []cluster.Problem
}

func (a *supportArchive) add(folder string, files map[string]string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &tar.Header{
			Name: a.root + folder + name, Mode: 0o600, Size: int64(len(files[name])), ModTime: a.taken,
		}
		err := a.tar.WriteHeader(header)
		if err == nil {
			_, err = io.WriteString(a.tar, files[name])
		}
		if err != nil {
			return fmt.Errorf("write %s: %w", header.Name, err)
		}
	}
	return nil
}

func (a *supportArchive) miss(problem cluster.Problem) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.missing = append(a.missing, problem)
	slices.SortFunc(a.missing, func(x, y cluster.Problem) int { return strings.Compare(x.Host, y.Host) })
}
