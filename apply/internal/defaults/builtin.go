// Package defaults predicts the values that the server and its controllers fill in. A default that is missing here
// costs a dry run, while a wrong one would hide drift.
package defaults

import (
	"maps"
	"strings"

	"github.com/pando-k8s/pando/apply/internal/jsontree"
	"github.com/pando-k8s/pando/apply/internal/meta"
)

// location locates a map in a built-in object: it is the field called name, or an element of that list, within
// parent.
type location struct {
	kind                  meta.Kind
	version, parent, name string
}

func rootOf(obj *meta.Object) location {
	return location{kind: meta.KindOf(obj), version: obj.GroupVersionKind().Version}
}

// fill edits value as the server would, which does not store empty lists either.
func fill(value any, at location) {
	switch v := value.(type) {
	case []any:
		for _, element := range v {
			fill(element, at)
		}
	case map[string]any:
		if at.name == "openAPIV3Schema" || at.name == "metadata" {
			return // these may name a key anything
		}
		maps.DeleteFunc(v, func(_ string, child any) bool {
			return child == nil || (jsontree.List(child) != nil && jsontree.IsEmpty(child))
		})
		for field, fallback := range at.defaults(v) {
			if v[field] == nil || v[field] == "" || (field == "targetPort" && v[field] == int64(0)) {
				v[field] = fallback
			}
		}
		for field, child := range v {
			fill(child, location{at.kind, at.version, at.name, field})
		}
	}
}

// values maps field names to the values that they get when they are left out.
type values = map[string]any

func (at location) defaults(fields map[string]any) values {
	switch {
	case at.name == "spec" && fields["containers"] != nil:
		return podSpecDefaults(fields)
	case at.name == "spec" && (at.parent == "volumeClaimTemplates" || at.parent == "volumeClaimTemplate"):
		return values{"volumeMode": "Filesystem"}
	case at.name == "spec" && at.parent == "":
		return at.specDefaults(fields)
	case meta.PodSpecPath(at.kind) != nil:
		return at.workloadDefaults(fields)
	}
	return at.otherDefaults(fields)
}

func podSpecDefaults(spec map[string]any) values {
	found := values{
		"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler",
		"securityContext": map[string]any{}, "terminationGracePeriodSeconds": int64(30),
	}
	if account := accountOf(spec); account != "" {
		spec["serviceAccountName"], spec["serviceAccount"] = account, account
	}
	return found
}

// accountOf returns a pod spec's ServiceAccount, for which there is a field and a deprecated alias.
func accountOf(spec map[string]any) string {
	if account := jsontree.Text(spec, "serviceAccountName"); account != "" {
		return account
	}
	return jsontree.Text(spec, "serviceAccount")
}

func defaultPullPolicy(image string) string {
	name, _, hasDigest := strings.Cut(image, "@")
	_, tag, hasTag := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	if tag == "latest" || (!hasTag && !hasDigest && image != "") {
		return "Always"
	}
	return "IfNotPresent"
}

func (at location) specDefaults(spec map[string]any) values {
	one, ten := int64(1), int64(10)
	switch at.kind {
	case meta.KindDeployment:
		return values{"replicas": one, "revisionHistoryLimit": ten,
			"progressDeadlineSeconds": int64(600), "strategy": values{}}
	case meta.KindDaemonSet:
		return values{"revisionHistoryLimit": ten, "updateStrategy": values{}}
	case meta.KindStatefulSet:
		return values{"replicas": one, "revisionHistoryLimit": ten, "podManagementPolicy": "OrderedReady",
			"updateStrategy": values{}, "persistentVolumeClaimRetentionPolicy": values{}}
	case "ReplicaSet.apps", "ReplicationController":
		return values{"replicas": one}
	case meta.KindJob:
		found := values{"parallelism": one, "backoffLimit": int64(6), "completionMode": "NonIndexed", "suspend": false,
			"manualSelector": false, "podReplacementPolicy": "TerminatingOrFailed"}
		if spec["parallelism"] == nil {
			found["completions"] = one
		}
		return found
	case "CronJob.batch":
		return values{"concurrencyPolicy": "Allow", "suspend": false,
			"successfulJobsHistoryLimit": int64(3), "failedJobsHistoryLimit": one}
	case meta.KindService:
		return serviceDefaults(spec)
	case meta.KindNetworkPolicy:
		return values{"policyTypes": defaultPolicyTypes(spec)}
	case meta.KindAutoscaler:
		if at.version == "v1" {
			return values{"minReplicas": one, "targetCPUUtilizationPercentage": int64(80)}
		}
		return values{"minReplicas": one, "metrics": []any{values{"type": "Resource", "resource": values{
			"name": "cpu", "target": values{"type": "Utilization", "averageUtilization": int64(80)},
		}}}}
	case meta.KindPVC:
		return values{"volumeMode": "Filesystem"}
	case meta.KindPV:
		return values{"volumeMode": "Filesystem", "persistentVolumeReclaimPolicy": "Retain"}
	case meta.KindCRD:
		return values{"conversion": values{"strategy": "None"}}
	}
	return nil
}

func serviceDefaults(spec map[string]any) values {
	found := values{"type": "ClusterIP", "sessionAffinity": "None"}
	if spec["type"] != "ExternalName" {
		found["internalTrafficPolicy"] = "Cluster"
	}
	if spec["type"] == "NodePort" || spec["type"] == "LoadBalancer" {
		found["externalTrafficPolicy"] = "Cluster"
	}
	if spec["type"] == "LoadBalancer" {
		found["allocateLoadBalancerNodePorts"] = true
	}
	if spec["sessionAffinity"] == "ClientIP" {
		found["sessionAffinityConfig"] = values{"clientIP": values{"timeoutSeconds": int64(10800)}}
	}
	return found
}

func defaultPolicyTypes(spec map[string]any) []any {
	if len(jsontree.List(spec, "egress")) > 0 {
		return []any{"Ingress", "Egress"}
	}
	return []any{"Ingress"}
}

func (at location) workloadDefaults(fields map[string]any) values {
	switch at.name {
	case "containers", "initContainers":
		return values{"imagePullPolicy": defaultPullPolicy(jsontree.Text(fields, "image")),
			"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"}
	case "ports":
		return values{"protocol": "TCP"}
	case "livenessProbe", "readinessProbe", "startupProbe":
		return values{"timeoutSeconds": int64(1), "periodSeconds": int64(10),
			"successThreshold": int64(1), "failureThreshold": int64(3)}
	case "httpGet":
		return values{"path": "/", "scheme": "HTTP"}
	case "grpc":
		return values{"service": ""}
	case "fieldRef":
		return values{"apiVersion": "v1"}
	case "volumes":
		if len(fields) == 1 {
			return values{"emptyDir": values{}}
		}
	case "configMap", "secret", "downwardAPI", "projected":
		if at.parent == "volumes" {
			return values{"defaultMode": int64(0o644)}
		}
	case "hostPath":
		return values{"type": ""}
	case "serviceAccountToken":
		return values{"expirationSeconds": int64(3600)}
	case "volumeClaimTemplates":
		jsontree.Set(fields, "Pending", "status", "phase")
		return values{"apiVersion": "v1", "kind": "PersistentVolumeClaim"}
	case "persistentVolumeClaimRetentionPolicy":
		return values{"whenDeleted": "Retain", "whenScaled": "Retain"}
	case "strategy", "updateStrategy", "rollingUpdate":
		return at.strategyDefaults(fields)
	}
	return nil
}

func (at location) strategyDefaults(fields map[string]any) values {
	switch kind, strategy := at.kind, jsontree.Text(fields, "type"); {
	case at.name != "rollingUpdate":
		if strategy == "" || (strategy == "RollingUpdate" && kind != meta.KindStatefulSet) {
			return values{"type": "RollingUpdate", "rollingUpdate": values{}}
		}
		return nil
	case kind == meta.KindDeployment:
		return values{"maxSurge": "25%", "maxUnavailable": "25%"}
	case kind == meta.KindDaemonSet:
		return values{"maxSurge": int64(0), "maxUnavailable": int64(1)}
	}
	// Only newer servers set maxUnavailable. Older ones behave as if it were 1.
	return values{"partition": int64(0), "maxUnavailable": int64(1)}
}

func (at location) otherDefaults(fields map[string]any) values {
	isWebhook := strings.Contains(string(at.kind), "WebhookConfiguration")
	switch kind := at.kind; {
	case kind == meta.KindSecret && at.name == "":
		return values{"type": "Opaque"}
	case kind == meta.KindAutoscaler:
		return behaviorDefaults(at.name)
	case kind == meta.KindService && at.name == "ports":
		return values{"protocol": "TCP", "targetPort": fields["port"]}
	case kind == meta.KindNetworkPolicy && at.name == "ports":
		return values{"protocol": "TCP"}
	case strings.Contains(string(at.kind), "RoleBinding") &&
		(at.name == "roleRef" || at.name == "subjects" && fields["kind"] != "ServiceAccount"):
		return values{"apiGroup": "rbac.authorization.k8s.io"}
	case kind == meta.KindCRD && at.name == "names":
		name := jsontree.Text(fields, "kind")
		return values{"singular": strings.ToLower(name), "listKind": name + "List"}
	case (isWebhook || kind == meta.KindCRD) && at.name == "service":
		return values{"port": int64(443)}
	case isWebhook && at.name == "rules":
		return values{"scope": "*"}
	case isWebhook && at.name == "webhooks":
		found := values{"failurePolicy": "Fail", "matchPolicy": "Equivalent", "timeoutSeconds": int64(10),
			"namespaceSelector": values{}, "objectSelector": values{}}
		if strings.HasPrefix(string(at.kind), "Mutating") {
			found["reinvocationPolicy"] = "Never"
		}
		return found
	}
	return nil
}

func behaviorDefaults(name string) values {
	policy := func(kind string, value int64) any {
		return values{"type": kind, "value": value, "periodSeconds": int64(15)}
	}
	switch name {
	case "behavior":
		return values{"scaleUp": values{}, "scaleDown": values{}}
	case "scaleUp":
		return values{"selectPolicy": "Max", "stabilizationWindowSeconds": int64(0),
			"policies": []any{policy("Pods", 4), policy("Percent", 100)}}
	case "scaleDown":
		return values{"selectPolicy": "Max", "policies": []any{policy("Percent", 100)}}
	}
	return nil
}
