package parts

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// Bundle returns a bundle of a Kubernetes version, made by `pando bundle build --from`.
func Bundle(ctx context.Context, version string) (string, error) {
	return BundleWith(ctx, version, nil)
}

// BundleWith returns a bundle that differs from Bundle's in some files. The keys of replaced are paths in Folder,
// such as bin/runc or images/haproxy.tar, and its values are the files that take their place.
func BundleWith(ctx context.Context, version string, replaced map[string]string) (string, error) {
	from, err := folderWith(ctx, version, replaced)
	if err != nil {
		return "", err
	}
	root, err := repositoryRoot(ctx)
	if err != nil {
		return "", err
	}
	builder, err := readAll(root+"/internal/cluster/bundle/*.go", root+"/internal/cluster/versions/*.go")
	if err != nil {
		return "", err
	}
	return buildBundle(ctx, "bundle-"+version, version, from, builder, Pando)
}

// ReleasedBundle returns the bundle of V134 as ReleasedPando makes it.
func ReleasedBundle(ctx context.Context) (string, error) {
	from, err := Folder(ctx, V134)
	if err != nil {
		return "", err
	}
	return buildBundle(ctx, "bundle-released", V134, from, []string{releasedCommit}, ReleasedPando)
}

// buildBundle asks for the command only if the bundle is not cached. builder identifies the command's code.
func buildBundle(
	ctx context.Context, name, version, from string, builder []string, command func(context.Context) (string, error),
) (string, error) {
	file := version + ".tar"
	dir, err := Cached(name, append(builder, from), func(dir string) error {
		pando, err := command(ctx)
		if err != nil {
			return err
		}
		return Run(ctx, pando, "bundle", "build", "--version", version, "--from", from, "-o", filepath.Join(dir, file))
	})
	return filepath.Join(dir, file), err
}

func folderWith(ctx context.Context, version string, replaced map[string]string) (string, error) {
	original, err := Folder(ctx, version)
	if err != nil || len(replaced) == 0 {
		return original, err
	}
	recipe := map[string]string{}
	for name, file := range replaced {
		if recipe[name], err = Digest(file); err != nil {
			return "", err
		}
	}
	return Cached("variant-"+version, []string{original, fmt.Sprint(recipe)}, func(dir string) error {
		if err := Run(ctx, "cp", "--archive", "--link", original+"/.", dir); err != nil {
			return err
		}
		for name, file := range replaced {
			// Writing to the link would change the original too.
			if err := os.Remove(filepath.Join(dir, name)); err != nil {
				return fmt.Errorf("replace %s: %w", name, err)
			}
			if err := Run(ctx, "cp", file, filepath.Join(dir, name)); err != nil {
				return err
			}
		}
		return nil
	})
}
