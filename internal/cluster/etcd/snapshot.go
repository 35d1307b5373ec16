package etcd

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
)

// Snapshot writes the member's database to out, in the form that etcdutl restores: followed by its SHA-256.
// It fails unless that matches.
func (c Client) Snapshot(ctx context.Context, out io.Writer) error {
	conn, err := c.connect(c.Address)
	if err != nil {
		return err
	}
	defer conn.Close()
	stream, err := etcdserverpb.NewMaintenanceClient(conn).Snapshot(ctx, &etcdserverpb.SnapshotRequest{})
	if err != nil {
		return fmt.Errorf("snapshot etcd: %w", err)
	}
	// The checksum comes as a message of its own, the last.
	hash := sha256.New()
	var last []byte
	for {
		part, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return fmt.Errorf("snapshot etcd: %w", err)
		}
		hash.Write(last)
		last = part.Blob
		if _, err := out.Write(last); err != nil {
			return err
		}
	}
	if !bytes.Equal(hash.Sum(nil), last) {
		return errors.New("snapshot etcd: the data does not match its checksum")
	}
	return nil
}
