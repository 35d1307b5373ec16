// Package sops decrypts files with the user's own sops program, which has the user's keys.
package sops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"

	"github.com/pando-k8s/pando/internal/text/shorten"
	"github.com/pando-k8s/pando/internal/text/sopsfile"
)

// Decrypt returns the plain text of an encrypted file, and any other file as it is. Both pass through pipes alone.
func Decrypt(ctx context.Context, data []byte) ([]byte, error) {
	format := sopsfile.Format(data)
	if format == "" {
		return data, nil
	}
	args := []string{"decrypt", "--input-type", format, "--output-type", format}
	if runtime.GOOS != "windows" { // This form is older than that of reading standard input by default.
		args[0], args = "--decrypt", append(args, "/dev/stdin")
	}
	cmd := exec.CommandContext(ctx, "sops", args...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(sopsfile.Normalize(data)), &stderr
	plain, err := cmd.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("this is encrypted with SOPS, and there is no sops program on PATH; install sops")
	case err != nil:
		return nil, fmt.Errorf("this is encrypted with SOPS, and sops cannot decrypt it (%w): %s",
			err, shorten.Message(strings.Join(strings.Fields(strings.ReplaceAll(stderr.String(), "|", "")), " ")))
	}
	return plain, nil
}
