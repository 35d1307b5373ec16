package host

import (
	"encoding/base64"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster"
)

// report is the output of observe.sh: the values of each key, in order.
type report map[string][]string

func parseReport(output string) report {
	r := report{}
	for line := range strings.Lines(output) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		r[key] = append(r[key], value)
	}
	return r
}

func (r report) has(key string) bool { return len(r[key]) > 0 }

// field returns the nth word of the key's first value, or "".
func (r report) field(key string, n int) string {
	if !r.has(key) {
		return ""
	}
	return word(r[key][0], n)
}

func (r report) number(key string, n int) int64 {
	number, _ := strconv.ParseInt(r.field(key, n), 10, 64)
	return number
}

func (r report) blob(key string) []byte {
	data, _ := base64.StdEncoding.DecodeString(r.field(key, 0))
	return data
}

func word(line string, n int) string {
	if words := strings.Fields(line); n < len(words) {
		return words[n]
	}
	return ""
}

// unitState is what systemd says of a service.
type unitState struct {
	exists, running, enabled bool
	description              string
}

func (r report) units() map[string]unitState {
	units := map[string]unitState{}
	var name string
	var unit unitState
	for _, line := range r["unit"] {
		switch property, value, _ := strings.Cut(line, "="); property {
		case "Id":
			name = strings.TrimSuffix(value, ".service")
		case "LoadState":
			unit.exists = value != "not-found"
		case "ActiveState":
			unit.running = value != "inactive" && value != "failed"
		case "UnitFileState":
			unit.enabled = value == "enabled"
		case "Description":
			unit.description = value
		case "":
			units[name], unit = unit, unitState{}
		}
	}
	return units
}

// fileState is a file's SHA-256 and its mode, in octal.
type fileState struct{ digest, mode string }

func (r report) files() map[string]fileState {
	files := map[string]fileState{}
	for _, line := range r["file"] {
		if parts := strings.SplitN(line, " ", 3); len(parts) == 3 {
			files[parts[2]] = fileState{parts[0], parts[1]}
		}
	}
	return files
}

// pinnedImages reads the table of `ctr images ls`, and returns the digest of each pinned image by name.
// Pinning is the last part of an import, so any other image may be incomplete.
func pinnedImages(table []string) map[string]string {
	images := map[string]string{}
	for _, row := range table {
		if strings.Contains(row, "io.cri-containerd.pinned=pinned") {
			images[word(row, 0)] = word(row, 2)
		}
	}
	return images
}

// networks reads the lines of `ip -o addr`: the host's addresses but for loopback, and the devices that have them.
func (r report) networks() (networks []netip.Prefix, devices []string) {
	for _, line := range r["address"] {
		address := word(line, 3)
		if !strings.Contains(address, "/") {
			address += "/32" // a point-to-point link
		}
		if network, err := netip.ParsePrefix(address); err == nil && !network.Addr().IsLoopback() {
			networks, devices = append(networks, network), append(devices, word(line, 1))
		}
	}
	return networks, devices
}

// nodeIP picks the address over which the host talks to other nodes. An internalAddress must be the host's own.
// Without one it is where SSH arrives, unless a tunnel hides that: then it is where the default route leaves.
func (r report) nodeIP(host *cluster.Host, dialed, joinedAs netip.Addr) netip.Addr {
	networks, devices := r.networks()
	var candidates []netip.Addr
	for _, line := range r["resolved"] {
		ip, _ := netip.ParseAddr(word(line, 0))
		candidates = append(candidates, ip)
	}
	if host.InternalAddress == "" {
		candidates = append(candidates, dialed.Unmap())
		if len(r["default-route"]) > 0 {
			_, device, _ := strings.Cut(r["default-route"][0], "dev ")
			if i := slices.Index(devices, word(device, 0)); i >= 0 {
				candidates = append(candidates, networks[i].Addr())
			}
		}
		// A node stays where it is when only the way to log in to it changes.
		candidates = slices.Insert(candidates, 0, joinedAs)
	} else if slices.Contains(candidates, joinedAs) {
		candidates = slices.Insert(candidates, 0, joinedAs)
	}
	for _, ip := range candidates {
		if slices.ContainsFunc(networks, func(n netip.Prefix) bool { return n.Addr() == ip }) {
			return ip
		}
	}
	return netip.Addr{}
}

// confined reports whether the host lacks CAP_SYS_RESOURCE.
func (r report) confined() bool {
	const sysResource = 1 << 24
	capabilities, err := strconv.ParseUint(r.field("capabilities", 1), 16, 64)
	return err == nil && capabilities&sysResource == 0
}
