package kubeapi

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pando-k8s/pando/internal/cluster/network"
)

// SupportFiles returns, by file name, the tables that kubectl prints for Nodes, and for the pods and Events of
// kube-system and of MetalLB. Unlike the objects, they have no arguments or variables.
// An error takes the place of its table.
func (c *Client) SupportFiles(ctx context.Context) map[string]string {
	files := map[string]string{}
	for name, path := range map[string]string{
		"nodes.tsv": "nodes", "pods.tsv": "namespaces/kube-system/pods", "events.tsv": "namespaces/kube-system/events",
		"metallb-pods.tsv":   "namespaces/" + network.MetalLBNamespace + "/pods",
		"metallb-events.tsv": "namespaces/" + network.MetalLBNamespace + "/events",
	} {
		var table metav1.Table
		err := c.clientset.CoreV1().RESTClient().Get().AbsPath("/api/v1", path).Param("includeObject", "None").
			SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io").Do(ctx).Into(&table)
		if files[name] = tabSeparated(table); err != nil {
			files[name] = err.Error()
		}
	}
	return files
}

func tabSeparated(table metav1.Table) string {
	var text strings.Builder
	for _, column := range table.ColumnDefinitions {
		fmt.Fprint(&text, column.Name, "\t")
	}
	for _, row := range table.Rows {
		text.WriteString("\n")
		for _, cell := range row.Cells {
			fmt.Fprint(&text, cell, "\t")
		}
	}
	return text.String() + "\n"
}
