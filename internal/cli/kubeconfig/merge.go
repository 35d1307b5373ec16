// Package kubeconfig adds a cluster to a user's kubeconfig without harming the rest.
package kubeconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/pando-k8s/pando/internal/atomicfile"
)

// Merged says where entries went, and whether their context is that file's current one.
type Merged struct {
	Path    string
	Current bool
}

// Merge adds or renews the entries of add in the file at path, or with no path in the file that kubectl
// would write to. It sets the current context only where there is none. An entry of the same name
// that belongs to another cluster is an error, and the file then stays as it was.
func Merge(path string, add *clientcmdapi.Config) (Merged, error) {
	if path == "" {
		path = clientcmd.NewDefaultClientConfigLoadingRules().GetDefaultFilename()
	}
	current, err := mergeFile(path, add)
	if err != nil {
		return Merged{}, fmt.Errorf("merge into %s: %w", path, err)
	}
	return Merged{Path: path, Current: current}, nil
}

func mergeFile(path string, add *clientcmdapi.Config) (current bool, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return false, err
	}
	unlock, err := lock(path)
	if err != nil {
		return false, err
	}
	defer unlock()
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	config, err := clientcmd.Load(old)
	if err != nil {
		// The parser's message may quote the file, credentials included.
		return false, errors.New("it is not a valid kubeconfig; `kubectl config view` says why")
	}
	if err := merge(config, add); err != nil {
		return false, err
	}
	text, err := clientcmd.Write(*config)
	if err != nil {
		return false, err
	}
	return config.CurrentContext == add.CurrentContext, replace(path, text)
}

func merge(config, add *clientcmdapi.Config) error {
	for name, cluster := range add.Clusters {
		if old, ok := config.Clusters[name]; ok {
			if !sameCluster(old, cluster) {
				return fmt.Errorf("its cluster %q is another one, with another CA; if that one is gone, "+
					"run `kubectl config delete-cluster %[1]s`", name)
			}
			maps.Copy(old.Extensions, cluster.Extensions)
			cluster = cluster.DeepCopy()
			cluster.ProxyURL, cluster.Extensions = old.ProxyURL, old.Extensions
		}
		config.Clusters[name] = cluster
	}
	for name, context := range config.Contexts {
		if add.Clusters[context.Cluster] != nil {
			continue
		}
		if add.Contexts[name] != nil || add.AuthInfos[context.AuthInfo] != nil {
			return fmt.Errorf("its context %q, for the cluster %q, uses a name that this cluster needs; "+
				"rename or delete it", name, context.Cluster)
		}
	}
	for name, user := range add.AuthInfos {
		config.AuthInfos[name] = user
	}
	for name, context := range add.Contexts {
		if old, ok := config.Contexts[name]; ok {
			context = context.DeepCopy()
			context.Namespace, context.Extensions = old.Namespace, old.Extensions
		}
		config.Contexts[name] = context
	}
	if config.CurrentContext == "" {
		config.CurrentContext = add.CurrentContext
	}
	return nil
}

// lock takes the lock that kubectl takes to change a kubeconfig.
func lock(path string) (unlock func(), err error) {
	name := path + ".lock"
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		file, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL, 0o600)
		if err == nil {
			return func() { _ = os.Remove(name) }, file.Close()
		}
		if !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	return nil, fmt.Errorf("another program is changing it; if none is, remove %s", name)
}

// replace swaps in the new content at once. A link stays a link, and the file keeps its mode and owner.
func replace(path string, content []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	} else if target, err := os.Readlink(path); err == nil {
		return fmt.Errorf("it is a link to %s, which does not exist", target)
	}
	old, missing := os.Stat(path)
	if missing == nil && !old.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	return atomicfile.Write(path, func(file *os.File) error {
		_, err := file.Write(content)
		if err != nil || missing != nil {
			return err
		}
		if owner, ok := old.Sys().(*syscall.Stat_t); ok {
			_ = file.Chown(int(owner.Uid), int(owner.Gid)) // It matters under sudo, and only root may do it.
		}
		return file.Chmod(old.Mode().Perm())
	})
}
