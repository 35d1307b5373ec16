// Command release packs what `make dist` and `make image` have built.
package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/tools/release"
)

const usage = `usage: release archive FILE NAME=PATH...
       release collection FILE VERSION
       release image FILE REFERENCE ARCH=PATH...`

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) < 3 || !slices.Contains([]string{"archive", "collection", "image"}, args[0]) {
		return errors.New(usage)
	}
	out, err := os.Create(args[1])
	if err != nil {
		return err
	}
	switch args[0] {
	case "archive":
		err = release.WriteArchive(out, pairs(args[2:]))
	case "collection":
		err = release.WriteCollection(out, args[2])
	default:
		err = release.WriteImage(out, args[2], pairs(args[3:]))
	}
	if err := errors.Join(err, out.Close()); err != nil {
		return errors.Join(err, os.Remove(out.Name()))
	}
	return nil
}

func pairs(args []string) map[string]string {
	pairs := map[string]string{}
	for _, arg := range args {
		key, value, _ := strings.Cut(arg, "=")
		pairs[key] = value
	}
	return pairs
}
