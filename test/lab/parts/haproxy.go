package parts

import (
	"context"
	"fmt"
	"path/filepath"
)

// NewerHAProxyImage returns the archive of an image with Debian 13's HAProxy 3.0. Lab bundles hold 2.6.
func NewerHAProxyImage(ctx context.Context) (string, error) {
	debian, err := unpacked(ctx, "debian-haproxy", debian13, "haproxy,libgcc-s1")
	if err != nil {
		return "", err
	}
	image := haproxyImage(debian, "3.0")
	dir, err := Cached("haproxy", []string{fmt.Sprint(image), imageWriter}, func(dir string) error {
		return image.save(filepath.Join(dir, "haproxy.tar"), debian)
	})
	return filepath.Join(dir, "haproxy.tar"), err
}

func haproxyImage(debian, tag string) image {
	return image{
		name: "docker.io/library/haproxy:" + tag, entrypoint: "/usr/local/sbin/haproxy",
		programs: map[string]string{
			"usr/local/sbin/haproxy": debian + "/usr/sbin/haproxy",
			// glibc loads libgcc by itself when a thread ends.
			libraryFolder + "/libgcc_s.so.1": library(debian, "libgcc_s.so.1"),
		},
	}
}
