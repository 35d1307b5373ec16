package parts

import (
	"context"
	_ "embed"
	"os"
	"path/filepath"
)

const kernelPackage = "linux-source-7.2"

//go:embed kernel.config
var kernelConfig string

// buildKernel fails if an option of kernel.config has not taken effect, which Kconfig would pass over in silence.
const buildKernel = `cd "$1"
tar -xJf package/usr/src/linux-source-*.tar.xz
mv linux-source-* source
cd source
make -s ARCH=um KCONFIG_ALLCONFIG=../kernel.config allnoconfig
if grep ^CONFIG ../kernel.config | grep -vxFf .config; then echo 'This kernel does not take these options.'; exit 1; fi
make -s ARCH=um -j"$(nproc)" linux modules
make -s ARCH=um INSTALL_MOD_PATH=.. DEPMOD=true modules_install
cp linux ..
cd ..
rm -rf package source lib/modules/*/build`

// Kernel returns a folder with user-mode Linux: the program linux, and its modules in lib/modules.
// Debian's own build lacks nftables NAT and cpusets. Compiling it takes about 17 minutes of one core.
func Kernel(ctx context.Context) (string, error) {
	return Cached("kernel", []string{kernelPackage, kernelConfig, buildKernel}, func(dir string) error {
		if err := debootstrap(ctx, dir+"/package", debian13+"-backports", "extract", kernelPackage); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, "kernel.config"), []byte(kernelConfig), 0o644); err != nil {
			return err
		}
		return Run(ctx, "sh", "-euc", buildKernel, "sh", dir)
	})
}
