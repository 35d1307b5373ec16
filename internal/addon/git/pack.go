package git

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/memory"

	"github.com/pando-k8s/pando/internal/addon/tree"
)

// readCommit returns the files of a commit in a pack.
func readCommit(pack io.Reader, id plumbing.Hash) (*tree.Tree, error) {
	data, err := io.ReadAll(pack)
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, tree.ErrTooLarge
	} else if err != nil {
		return nil, err
	}
	if err := checkSize(data); err != nil {
		return nil, err
	}
	w := walker{memory.NewStorage(), tree.NewBuilder()}
	if err := packfile.UpdateObjectStorage(w.objects, bytes.NewReader(data)); err != nil {
		return nil, fmt.Errorf("read what the server sent: %w", err)
	}
	commit, err := object.GetCommit(w.objects, id)
	if err != nil {
		return nil, fmt.Errorf("it has no commit %s", id)
	}
	if err := w.addFolder("", commit.TreeHash); err != nil {
		return nil, err
	}
	return w.files.Build()
}

// checkSize adds up what the objects of a pack unpack to, before any of them is kept in memory.
func checkSize(pack []byte) error {
	scanner := packfile.NewScanner(bytes.NewReader(pack))
	_, count, err := scanner.Header()
	if err != nil {
		return fmt.Errorf("read what the server sent: %w", err)
	}
	if count > 4*tree.MaxFiles {
		return tree.ErrTooLarge
	}
	left := uint64(tree.MaxBytes)
	for range count {
		size, err := nextSize(scanner, left)
		if err != nil {
			return fmt.Errorf("read what the server sent: %w", err)
		}
		if size > left {
			return tree.ErrTooLarge
		}
		left -= size
	}
	return nil
}

func nextSize(scanner *packfile.Scanner, limit uint64) (uint64, error) {
	header, err := scanner.NextObjectHeader()
	if err != nil {
		return 0, err
	}
	size := uint64(header.Length)
	if size > limit || !header.Type.IsDelta() {
		return size, nil
	}
	// A delta starts with the sizes of its base and of its result.
	var delta bytes.Buffer
	if _, _, err := scanner.NextObject(&delta); err != nil {
		return 0, err
	}
	_, baseErr := binary.ReadUvarint(&delta)
	result, err := binary.ReadUvarint(&delta)
	return max(size, result), errors.Join(baseErr, err)
}

// walker copies a commit's folders into a tree.
type walker struct {
	objects *memory.Storage
	files   *tree.Builder
}

func (w walker) addFolder(dir string, id plumbing.Hash) error {
	folder, err := object.GetTree(w.objects, id)
	if err != nil {
		return fmt.Errorf("read the folder /%s: %w", dir, err)
	}
	for _, entry := range folder.Entries {
		if path.Base(entry.Name) != entry.Name || entry.Name == "." || entry.Name == ".." {
			return fmt.Errorf("its entry %q leads outside its folder", entry.Name)
		}
		if err := w.addEntry(path.Join(dir, entry.Name), entry); err != nil {
			return err
		}
	}
	return nil
}

func (w walker) addEntry(name string, entry object.TreeEntry) error {
	switch entry.Mode {
	case filemode.Submodule:
		return w.files.AddUnusable(name, "a submodule; list its repository as a source of its own")
	case filemode.Dir:
		if err := w.files.Count(name, 0); err != nil {
			return err
		}
		return w.addFolder(name, entry.Hash)
	default:
	}
	blob, err := w.objects.EncodedObject(plumbing.BlobObject, entry.Hash)
	if err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	content, err := blob.Reader()
	if err != nil {
		return err
	}
	defer content.Close()
	data := make([]byte, blob.Size())
	if _, err := io.ReadFull(content, data); err != nil {
		return err
	}
	if entry.Mode == filemode.Symlink {
		return w.files.AddLink(name, string(data))
	}
	return w.files.AddFile(name, data)
}
