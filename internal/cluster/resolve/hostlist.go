package resolve

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster/validate"
	"github.com/pando-k8s/pando/manifest"
)

const expected = "it should be what `terraform output -json` prints"

// portAsText matches a port in a map that Terraform's tomap has made one of strings.
var portAsText = regexp.MustCompile(`("port":)"([1-9][0-9]*)"`)

// hostList is the hosts of `terraform output -json`, or of `terraform output -json hosts`.
type hostList struct {
	text  Text
	hosts []v1alpha1.Host
	// paths has, by name, where each host is in the text.
	paths map[string]validate.Path
}

// output is one entry of `terraform output -json`.
type output struct {
	Value json.RawMessage `json:"value"`
	Type  json.RawMessage `json:"type"`
}

// readHostList takes the output named hosts, which is a list of hosts or a map of them by name.
func readHostList(text Text) (hostList, error) {
	list := hostList{text: text, paths: map[string]validate.Path{}}
	if text.Name == "" {
		return list, nil
	}
	var value json.RawMessage
	if err := manifest.Decode(text.Name, text.Data, &value); err != nil {
		return list, fmt.Errorf("%w; %s", err, expected)
	}
	var outputs map[string]output
	var at validate.Path
	isOutput := func(o output) bool { return o.Type != nil && o.Value != nil }
	if json.Unmarshal(value, &outputs) == nil && slices.ContainsFunc(slices.Collect(maps.Values(outputs)), isOutput) {
		if value, at = outputs["hosts"].Value, (validate.Path{"hosts", "value"}); value == nil {
			return list, fmt.Errorf("%s has no output named hosts, only %q",
				text.Name, slices.Sorted(maps.Keys(outputs)))
		}
	}
	if err := list.decode(value, at); err != nil {
		return list, err
	}
	if len(list.hosts) == 0 {
		return list, fmt.Errorf("%s lists no hosts; %s", text.Name, expected)
	}
	return list, nil
}

// decode reads the hosts in value, which is at a path of the text.
func (l *hostList) decode(value json.RawMessage, at validate.Path) error {
	var entries []json.RawMessage
	var names []string
	var byName map[string]json.RawMessage
	if json.Unmarshal(value, &byName) == nil {
		names = slices.Sorted(maps.Keys(byName))
		for _, name := range names {
			entries = append(entries, byName[name])
		}
	} else if len(value) > 0 && json.Unmarshal(value, &entries) != nil {
		return l.errorAt(at, errors.New("the hosts must be a list, or a map by name; "+expected))
	}
	var errs []error
	for i, entry := range entries {
		host, path := v1alpha1.Host{}, at.Index(i)
		if names != nil {
			host.Name, path = names[i], at.To(names[i])
		}
		if invalid := l.decodeHost(entry, path, i, &host); invalid != nil {
			errs = append(errs, invalid...)
		} else if l.paths[host.Name] != nil {
			errs = append(errs, l.errorAt(path, fmt.Errorf("the name %q is listed twice", host.Name)))
		}
		l.hosts, l.paths[host.Name] = append(l.hosts, host), path
	}
	return errors.Join(errs...)
}

// decodeHost takes one field at a time, so that each error has its own line.
func (l hostList) decodeHost(entry json.RawMessage, at validate.Path, index int, host *v1alpha1.Host) (errs []error) {
	var fields map[string]json.RawMessage
	isMap := json.Unmarshal(entry, &fields) == nil
	_ = json.Unmarshal(fields["name"], &host.Name) // a bad one is reported below
	subject := fmt.Sprintf("host %q", host.Name)
	if host.Name == "" {
		subject = fmt.Sprint("host ", index+1)
	}
	if !isMap {
		const example = `{address = "192.0.2.21", roles = ["worker"]}`
		return []error{l.errorAt(at, fmt.Errorf("%s must be a map such as %s", subject, example))}
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		field, _ := json.Marshal(map[string]json.RawMessage{key: fields[key]}) // it has just been decoded
		if key == "ssh" {
			field = portAsText.ReplaceAll(field, []byte("$1$2"))
		}
		if invalid, ok := errors.AsType[*manifest.Error](manifest.Decode(l.text.Name, field, host)); ok {
			errs = append(errs, l.errorAt(at.To(key), fmt.Errorf("%s: %w", subject, invalid.Err)))
		}
	}
	return errs
}

func (l hostList) errorAt(path validate.Path, err error) error {
	return &manifest.Error{Position: manifest.Locate(l.text.Name, l.text.Data, path...), Err: err}
}

// mergeInto returns a Cluster's own hosts, and then the list's others. Of a host in both, the Cluster's fields win.
func (l hostList) mergeInto(own []v1alpha1.Host) []v1alpha1.Host {
	merged := slices.Clone(own)
	for _, listed := range l.hosts {
		i := slices.IndexFunc(own, func(h v1alpha1.Host) bool { return h.Name == listed.Name })
		if i < 0 {
			merged = append(merged, listed)
			continue
		}
		h := &merged[i]
		h.Address = cmp.Or(h.Address, listed.Address)
		h.InternalAddress = cmp.Or(h.InternalAddress, listed.InternalAddress)
		h.Pool, h.State, h.SSH = cmp.Or(h.Pool, listed.Pool), cmp.Or(h.State, listed.State), cmp.Or(h.SSH, listed.SSH)
		if h.Roles == nil {
			h.Roles = listed.Roles
		}
		if h.Labels == nil {
			h.Labels = listed.Labels
		}
		if h.Taints == nil {
			h.Taints = listed.Taints
		}
	}
	return merged
}

// locate returns where a field of the merged hosts is in the list's text, unless it came from the Cluster's own file.
func (l hostList) locate(path validate.Path, own, merged []v1alpha1.Host) (_ manifest.Position, listed bool) {
	if len(path) < 3 || path[1] != "hosts" {
		return manifest.Position{}, false
	}
	i, _ := strconv.Atoi(path[2])
	at := l.paths[merged[i].Name]
	if at == nil || i < len(own) && (len(path) == 3 || hasField(own[i], path[3])) {
		return manifest.Position{}, false
	}
	return manifest.Locate(l.text.Name, l.text.Data, at.To(path[3:]...)...), true
}

func hasField(host v1alpha1.Host, name string) bool {
	var fields map[string]json.RawMessage
	text, _ := json.Marshal(host) // a Host always encodes, and decodes again
	_ = json.Unmarshal(text, &fields)
	return !slices.Contains([]string{``, `""`, `null`}, string(fields[name]))
}
