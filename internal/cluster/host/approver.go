package host

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/pando-k8s/pando/internal/cluster"
)

const (
	approverService = "pando-approver"
	approverScript  = "/etc/pando/approver.sh"
	approvalsFile   = "/etc/pando/approvals"
	approvalsHeader = "# Written by Pando, in format 1: a node, its addresses, and the one request that it may make.\n"
)

// SetApprover has a control plane approve the step's serving certificates from now on, or none if it has none.
func (n *Node) SetApprover(ctx context.Context, step cluster.Step) error {
	if step.Approvals == nil {
		return n.runStep(ctx, step.Action, removeApproverScript)
	}
	table, err := approvalsTable(step.Approvals)
	if err != nil {
		return err
	}
	if err := n.write(ctx, append(approverFiles(), file{path: approvalsFile, content: table})...); err != nil {
		return err
	}
	return n.runStep(ctx, step.Action, startApproverScript)
}

func approverFiles() []file {
	return []file{unit(approverService), {path: approverScript, content: asset("units/approver.sh")}}
}

func approvalsTable(approvals cluster.Approvals) (string, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", err
	}
	var table strings.Builder
	table.WriteString(approvalsHeader)
	for _, node := range slices.Sorted(maps.Keys(approvals)) {
		var addresses []string
		for _, ip := range approvals[node] {
			addresses = append(addresses, ip.String())
		}
		pattern, err := requestPattern(node, approvals[node], key)
		if err != nil {
			return "", fmt.Errorf("describe the request of %s: %w", node, err)
		}
		fmt.Fprintln(&table, node, strings.Join(addresses, ","), pattern)
	}
	return table.String(), nil
}

// requestPattern returns a shell pattern for the signed part of a kubelet's request, in hexadecimal. Only the
// public key is left open, so a script can check a request exactly, without parsing it.
func requestPattern(node string, addresses []netip.Addr, key *ecdsa.PrivateKey) (string, error) {
	template := &x509.CertificateRequest{
		Subject:  pkix.Name{CommonName: "system:node:" + node, Organization: []string{"system:nodes"}},
		DNSNames: []string{node},
	}
	kubeletOrder := func(a, b netip.Addr) int { return strings.Compare(a.String(), b.String()) }
	for _, ip := range slices.SortedFunc(slices.Values(addresses), kubeletOrder) {
		template.IPAddresses = append(template.IPAddresses, ip.AsSlice())
	}
	der, createErr := x509.CreateCertificateRequest(rand.Reader, template, key)
	request, parseErr := x509.ParseCertificateRequest(der)
	point, keyErr := key.PublicKey.Bytes()
	if err := errors.Join(createErr, parseErr, keyErr); err != nil {
		return "", err
	}
	coordinates := hex.EncodeToString(point[1:])
	signed := hex.EncodeToString(request.RawTBSCertificateRequest)
	return strings.Replace(signed, coordinates, strings.Repeat("?", len(coordinates)), 1), nil
}

// approver reads back what SetApprover wrote.
func (r report) approver() (approvals cluster.Approvals, damaged bool) {
	if !r.has("approver-file") {
		return nil, false
	}
	approvals = cluster.Approvals{}
	table := string(r.blob("approvals"))
	for line := range strings.Lines(strings.TrimPrefix(table, approvalsHeader)) {
		for text := range strings.SplitSeq(word(line, 1), ",") {
			if ip, err := netip.ParseAddr(text); err == nil {
				approvals[word(line, 0)] = append(approvals[word(line, 0)], ip)
			}
		}
	}
	written, err := approvalsTable(approvals)
	edited := slices.ContainsFunc(approverFiles(), func(f file) bool {
		return !slices.Contains(r["approver-file"], sha256Hex(f.content)+"  "+f.path)
	})
	return approvals, err != nil || written != table || edited || !r.has("approver-running")
}
