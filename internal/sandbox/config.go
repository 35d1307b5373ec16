package sandbox

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
)

// configFile is the sandbox's copy of the operator's config. The original may be gone by the next start.
func (f folder) configFile() string { return f.path("run", "operator-config.yaml") }

// configDigest is empty for a sandbox that has never been given a config.
func (f folder) configDigest() string {
	data, err := os.ReadFile(f.configFile())
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

func (f folder) rememberConfig(config []byte) error {
	if stored, _ := os.ReadFile(f.configFile()); config == nil || bytes.Equal(stored, config) {
		return nil
	}
	return writeFile(f.configFile(), config)
}
