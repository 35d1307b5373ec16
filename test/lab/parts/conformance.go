package parts

import (
	"context"
	"os"
)

// Agnhost is the image that most pods of the conformance tests run.
const Agnhost = "registry.k8s.io/e2e-test-images/agnhost:2.66.1"

// Conformance returns the program that runs the tests of networking and auth that come with V137.
func Conformance(ctx context.Context) (string, error) {
	r, err := releaseOf(V137)
	if err != nil {
		return "", err
	}
	suite := goTool{module: networkModule, args: []string{noDebugInfo, "."}, ldflags: versionFlags(r)}
	return suite.program(ctx, networkModule)
}

const nginxConfig = `user root; daemon off; pid /tmp/pid; error_log stderr; events {}
http {
  access_log off;
  client_body_temp_path /tmp/a; fastcgi_temp_path /tmp/b; proxy_temp_path /tmp/c;
  scgi_temp_path /tmp/d; uwsgi_temp_path /tmp/e;
  server { listen 80; return 200; }
}
`

// ConformanceImages are those that its pods run, with Debian's tools where upstream has Alpine's. Agnhost is
// conformance-0.tar.
func ConformanceImages(ctx context.Context) (string, error) {
	const registry = "registry.k8s.io/e2e-test-images/"
	debian, err := unpacked(ctx, "debian-conformance", debian12,
		"bash,bind9-dnsutils,busybox-static,curl,iproute2,libc-bin,netcat-openbsd,nginx")
	if err != nil {
		return "", err
	}
	built, err := networkTool(ctx, "k8s.io/kubernetes/test/images/agnhost")
	if err != nil {
		return "", err
	}
	source, err := ModuleSource(ctx, "k8s.io/kubernetes")
	if err != nil {
		return "", err
	}
	porter := map[string][]byte{}
	for _, name := range []string{"localhost.crt", "localhost.key"} {
		if porter[name], err = os.ReadFile(source + "/test/images/agnhost/porter/" + name); err != nil {
			return "", err
		}
	}
	withTools := func(i image, paths ...string) image {
		i = withBusybox(debian, i)
		for _, path := range paths {
			i.programs[path] = debian + "/" + path
		}
		return i
	}
	agnhost := withTools(only(Agnhost, "agnhost", built+"/agnhost"),
		"bin/bash", "bin/ip", "bin/ss", "usr/bin/curl", "usr/bin/dig", "usr/bin/getent", "usr/bin/nslookup")
	agnhost.programs["usr/bin/nc"] = debian + "/bin/nc.openbsd"
	// The shell of Debian's busybox runs its own nc, which lacks the options that the tests use, whatever PATH says.
	agnhost.links["bin/sh"] = "bash"
	return saveImages("conformance", debian,
		richImage{image: agnhost, files: porter, args: []string{"pause"}},
		richImage{image: withTools(image{name: registry + "glibc-dns-testing:2.1.1"}, "usr/bin/dig", "usr/bin/getent")},
		richImage{image: withTools(image{name: registry + "busybox:1.37.0-2"})},
		richImage{
			image: withTools(image{name: registry + "nginx:1.27.0-2"}, "usr/sbin/nginx"),
			files: map[string][]byte{"etc/nginx/nginx.conf": []byte(nginxConfig)}, args: []string{"nginx"},
		})
}
