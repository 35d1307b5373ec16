package parts

import (
	"bytes"
	"maps"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// richImage is an image that may also have files that are no programs, and default arguments.
type richImage struct {
	image
	files map[string][]byte
	args  []string
}

func (r richImage) save(to, debian string) error {
	if r.files == nil && r.args == nil {
		return r.image.save(to, debian)
	}
	plain := to + ".plain"
	defer os.Remove(plain)
	if err := r.image.save(plain, debian); err != nil {
		return err
	}
	var layer bytes.Buffer
	if err := writeTar(&layer, r.files, nil); err != nil {
		return err
	}
	result, err := tarball.ImageFromPath(plain, nil)
	if err != nil {
		return err
	}
	config, err := result.ConfigFile()
	if err != nil {
		return err
	}
	config.Config.Cmd = r.args
	if result, err = mutate.Config(result, config.Config); err != nil {
		return err
	}
	added := static.NewLayer(layer.Bytes(), types.DockerUncompressedLayer)
	if result, err = mutate.AppendLayers(result, added); err != nil {
		return err
	}
	tag, err := name.NewTag(r.name)
	if err != nil {
		return err
	}
	return tarball.WriteToFile(to, tag, result)
}

// withBusybox adds a shell and the common commands to an image.
func withBusybox(debian string, i image) image {
	programs := map[string]string{"bin/busybox": debian + "/bin/busybox"}
	maps.Copy(programs, i.programs)
	i.programs, i.links = programs, linksTo("busybox", "bin/",
		"awk", "base64", "cat", "chmod", "chown", "cut", "date", "echo", "env", "false", "find", "grep", "head",
		"hostname", "id", "ls", "mkdir", "nslookup", "printf", "rm", "sed", "seq", "sh", "sleep",
		"sort", "stat", "tail",
		"test", "timeout", "touch", "tr", "true", "wc", "wget")
	return i
}
