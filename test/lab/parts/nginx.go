package parts

import (
	"context"
	"fmt"
	"path/filepath"
)

// NginxImage names an image with Debian 12's nginx, which has its stream module at /stream.so.
const NginxImage = "docker.io/library/nginx:1.22"

// NginxArchive returns the archive of NginxImage.
func NginxArchive(ctx context.Context) (string, error) {
	debian, err := unpacked(ctx, "debian-nginx", debian12, "nginx,libnginx-mod-stream")
	if err != nil {
		return "", err
	}
	image := image{name: NginxImage, entrypoint: "/usr/sbin/nginx", programs: map[string]string{
		"usr/sbin/nginx": debian + "/usr/sbin/nginx",
		"stream.so":      debian + "/usr/lib/nginx/modules/ngx_stream_module.so",
	}}
	dir, err := Cached("nginx", []string{fmt.Sprint(image), imageWriter}, func(dir string) error {
		return image.save(filepath.Join(dir, "nginx.tar"), debian)
	})
	return filepath.Join(dir, "nginx.tar"), err
}
