package ssh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	sshconfig "github.com/kevinburke/ssh_config"
)

// hostConfig holds what the SSH config says of one host, by lower-case keyword.
type hostConfig map[string][]string

func (c hostConfig) value(keyword string) string {
	if len(c[keyword]) == 0 || c[keyword][0] == "none" && strings.HasPrefix(keyword, "proxy") {
		return ""
	}
	return c[keyword][0]
}

// readConfig evaluates home's SSH config for target. Only OpenSSH understands all of
// that language (Match exec, canonical names), so it is asked wherever it is installed.
func readConfig(ctx context.Context, home string, target Target) (hostConfig, error) {
	if home == "" {
		return hostConfig{}, nil
	}
	path := filepath.Join(home, ".ssh", "config")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return hostConfig{}, nil
	}
	if err != nil {
		return nil, err
	}
	var config hostConfig
	if program, missing := exec.LookPath("ssh"); missing == nil {
		config, err = askOpenSSH(ctx, program, home, target)
	} else {
		config, err = parseConfig(text, target.Address)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return config, nil
}

func askOpenSSH(ctx context.Context, program, home string, target Target) (hostConfig, error) {
	// ssh -G prints its own defaults like any other value, so ours follow the user's file.
	file, err := os.CreateTemp("", "pando-ssh-config-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	userConfig := filepath.Join(home, ".ssh", "config")
	_, err = fmt.Fprintf(file, "Include %q\nMatch all\nUser root\nUserKnownHostsFile none\n", userConfig)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	args := []string{"-G", "-T", "-F", file.Name()}
	if target.User != "" {
		args = append(args, "-l", target.User)
	}
	if target.Port != 0 {
		args = append(args, "-p", strconv.Itoa(target.Port))
	}
	var stderr tail
	cmd := exec.CommandContext(ctx, program, append(args, "--", target.Address)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("ssh -G: %w: %s", err, &stderr)
	}
	config := hostConfig{}
	for line := range strings.Lines(string(out)) {
		keyword, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		config[keyword] = append(config[keyword], value)
	}
	return config, nil
}

func parseConfig(text []byte, alias string) (hostConfig, error) {
	parsed, err := sshconfig.Decode(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("%w; with the ssh program installed, all of its config is understood", err)
	}
	config := hostConfig{}
	for _, keyword := range []string{
		"hostname", "port", "user", "identityfile", "identitiesonly", "identityagent",
		"proxyjump", "proxycommand", "hostkeyalias", "userknownhostsfile",
	} {
		if config[keyword], err = parsed.GetAll(alias, keyword); err != nil {
			return nil, err
		}
	}
	return config, nil
}
