package transfer

import (
	"context"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster/bundle"
)

// consumer is what a host does with the bytes that it receives.
type consumer struct {
	// what names it in errors.
	what   string
	script string
	args   []string
}

// Files has the content of programs, as a bundle does.
type Files interface {
	OpenFile(bundle.File) (io.Reader, error)
}

// Program is a file of a bundle, and the path that it gets on a host.
type Program struct {
	bundle.File
	Path string
}

// SendPrograms puts programs on a host. Whatever fails, a power cut included, each path has its old content or the new.
func (x *Exchange) SendPrograms(ctx context.Context, host string, files Files, programs []Program) error {
	wanted := Inventory{}
	for _, p := range programs {
		wanted[p.SHA256] = p.Path
	}
	return x.deliver(ctx, host, wanted, func(r route) error {
		batch := slices.DeleteFunc(slices.Clone(programs), func(p Program) bool {
			return !slices.Contains(r.digests, p.SHA256)
		})
		if r.from == nil {
			open := func() (io.Reader, error) { return concatenate(files, batch) }
			return x.sendDirectly(ctx, r.to, writePrograms(batch, false), open, true)
		}
		t := peerTransfer{from: *r.from, to: r.to, greeting: newGreeting(), consumer: writePrograms(batch, true)}
		for _, p := range batch {
			t.parts, t.size = append(t.parts, r.paths[p.SHA256]), t.size+p.Size
		}
		return t.run(ctx)
	})
}

// writePrograms need not check what comes over SSH, since the bundle verifies what it reads.
func writePrograms(programs []Program, check bool) consumer {
	c := consumer{what: "write programs", script: programsScript}
	for _, p := range programs {
		sum := ""
		if check {
			sum = p.SHA256
		}
		c.args = append(c.args, p.Path, strconv.FormatInt(p.Size, 10), sum)
	}
	return c
}

func concatenate(files Files, programs []Program) (_ io.Reader, err error) {
	contents := make([]io.Reader, len(programs))
	for i, p := range programs {
		if contents[i], err = files.OpenFile(p.File); err != nil {
			return nil, err
		}
	}
	return io.MultiReader(contents...), nil
}

// SendImages imports images into a host's containerd, and pins them. From another host come only the layers: the
// names, manifests and configs always come from the bundle.
func (x *Exchange) SendImages(ctx context.Context, host string, b *bundle.Bundle, images []bundle.Image) error {
	wanted := Inventory{}
	for _, image := range images {
		wanted[image.Digest] = ""
	}
	return x.deliver(ctx, host, wanted, func(r route) error {
		batch := slices.DeleteFunc(slices.Clone(images), func(image bundle.Image) bool {
			return !slices.Contains(r.digests, image.Digest)
		})
		if r.from == nil {
			open := func() (io.Reader, error) { return b.ImageArchive(batch...) }
			compress := b.MostlyUncompressed(batch...) && !x.fastUplink.Load()
			return x.sendDirectly(ctx, r.to, importImages(batch, nil), open, compress)
		}
		t := peerTransfer{from: *r.from, to: r.to, greeting: newGreeting()}
		var err error
		if t.frame, err = b.ImageFrame(t.greeting, batch...); err != nil {
			return err
		}
		for _, gap := range t.frame.Gaps {
			t.parts, t.size = append(t.parts, "sha256:"+gap.SHA256), t.size+gap.Size
		}
		t.consumer = importImages(batch, t.parts)
		return t.run(ctx)
	})
}

func importImages(images []bundle.Image, layersToCheck []string) consumer {
	c := consumer{what: "import images", script: imagesScript, args: []string{strings.Join(layersToCheck, "\n")}}
	for _, image := range images {
		c.args = append(c.args, image.Name)
	}
	return c
}
