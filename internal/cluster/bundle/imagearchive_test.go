package bundle

import (
	"bytes"
	"io"
	"maps"
	"strings"
	"testing"
)

func TestAFrameWithItsLayersIsTheArchive(t *testing.T) {
	b, _ := sampleBundle(t)
	images := b.Platforms[0].Images
	frame := must(b.ImageFrame("ID", images...))
	if len(frame.Gaps) != len(images)+1 { // they share a layer
		t.Errorf("%d gaps for %d images", len(frame.Gaps), len(images))
	}
	var filled bytes.Buffer
	offset := 0
	for _, gap := range frame.Gaps {
		filled.Write(frame.Data[offset:gap.Offset])
		must(io.Copy(&filled, must(b.open(gap.Blob))))
		offset = gap.Offset
	}
	filled.Write(frame.Data[offset:])
	got := map[string][]byte{}
	for name, content := range untar(&filled) {
		got[strings.TrimSuffix(name, ".ID")] = content
	}
	if !maps.EqualFunc(got, untar(must(b.ImageArchive(images...))), bytes.Equal) {
		t.Error("the entries differ")
	}
}

func TestOnlyPlainLayersAreWorthCompressing(t *testing.T) {
	plain := tarOf(map[string][]byte{"file": []byte("content")})
	for want, content := range map[bool][]byte{true: plain, false: gzipped(plain)} {
		layer := blobOf(content)
		b := &Bundle{
			content: bytes.NewReader(content),
			blobs:   map[string]*storedBlob{layer.SHA256: {blobUse: blobUse{Blob: layer}}},
		}
		if got := b.MostlyUncompressed(Image{Blobs: []Blob{{}, {}, layer}}); got != want {
			t.Errorf("got %t, want %t", got, want)
		}
	}
}
