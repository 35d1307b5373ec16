package apply

import (
	"encoding/json"
	"maps"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// This file predicts the defaults of Kubernetes. One that is missing costs a dry run; a wrong one would hide drift.

// place is a map in a built-in object: the field, or an element of the list, called name, within parent.
type place struct {
	kind                  kindName
	version, parent, name string
}

func topOf(obj *object) place {
	return place{kind: kindOf(obj), version: obj.GroupVersionKind().Version}
}

// fillDefaults edits value as the server would, which does not store empty lists either.
func fillDefaults(value any, at place) {
	switch v := value.(type) {
	case []any:
		for _, element := range v {
			fillDefaults(element, at)
		}
	case map[string]any:
		if at.name == "openAPIV3Schema" || at.name == "metadata" {
			return // these may name a key anything
		}
		maps.DeleteFunc(v, func(_ string, child any) bool { return child == nil || (listAt(child) != nil && isEmpty(child)) })
		for field, fallback := range at.defaults(v) {
			if v[field] == nil || v[field] == "" || (field == "targetPort" && v[field] == int64(0)) {
				v[field] = fallback
			}
		}
		for field, child := range v {
			fillDefaults(child, place{at.kind, at.version, at.name, field})
		}
	}
}

// defaults maps field names to the values that they get when they are left out.
type defaults = map[string]any

func (at place) defaults(fields map[string]any) defaults {
	switch {
	case at.name == "spec" && fields["containers"] != nil:
		return podSpecDefaults(fields)
	case at.name == "spec" && (at.parent == "volumeClaimTemplates" || at.parent == "volumeClaimTemplate"):
		return defaults{"volumeMode": "Filesystem"}
	case at.name == "spec" && at.parent == "":
		return at.specDefaults(fields)
	case podSpecPath(at.kind) != nil:
		return at.workloadDefaults(fields)
	}
	return at.otherDefaults(fields)
}

func podSpecDefaults(spec map[string]any) defaults {
	found := defaults{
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
	if account := text(spec, "serviceAccountName"); account != "" {
		return account
	}
	return text(spec, "serviceAccount")
}

func defaultPullPolicy(image string) string {
	name, _, hasDigest := strings.Cut(image, "@")
	_, tag, hasTag := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	if tag == "latest" || (!hasTag && !hasDigest && image != "") {
		return "Always"
	}
	return "IfNotPresent"
}

func (at place) specDefaults(spec map[string]any) defaults {
	one, ten := int64(1), int64(10)
	switch at.kind {
	case kindDeployment:
		return defaults{"replicas": one, "revisionHistoryLimit": ten,
			"progressDeadlineSeconds": int64(600), "strategy": defaults{}}
	case kindDaemonSet:
		return defaults{"revisionHistoryLimit": ten, "updateStrategy": defaults{}}
	case kindStatefulSet:
		return defaults{"replicas": one, "revisionHistoryLimit": ten, "podManagementPolicy": "OrderedReady",
			"updateStrategy": defaults{}, "persistentVolumeClaimRetentionPolicy": defaults{}}
	case "ReplicaSet.apps", "ReplicationController":
		return defaults{"replicas": one}
	case kindJob:
		found := defaults{"parallelism": one, "backoffLimit": int64(6), "completionMode": "NonIndexed", "suspend": false,
			"manualSelector": false, "podReplacementPolicy": "TerminatingOrFailed"}
		if spec["parallelism"] == nil {
			found["completions"] = one
		}
		return found
	case "CronJob.batch":
		return defaults{"concurrencyPolicy": "Allow", "suspend": false,
			"successfulJobsHistoryLimit": int64(3), "failedJobsHistoryLimit": one}
	case kindService:
		return serviceDefaults(spec)
	case kindNetworkPolicy:
		return defaults{"policyTypes": defaultPolicyTypes(spec)}
	case kindAutoscaler:
		if at.version == "v1" {
			return defaults{"minReplicas": one, "targetCPUUtilizationPercentage": int64(80)}
		}
		return defaults{"minReplicas": one, "metrics": []any{defaults{"type": "Resource", "resource": defaults{
			"name": "cpu", "target": defaults{"type": "Utilization", "averageUtilization": int64(80)},
		}}}}
	case kindClaim:
		return defaults{"volumeMode": "Filesystem"}
	case kindVolume:
		return defaults{"volumeMode": "Filesystem", "persistentVolumeReclaimPolicy": "Retain"}
	case kindCRD:
		return defaults{"conversion": defaults{"strategy": "None"}}
	}
	return nil
}

func serviceDefaults(spec map[string]any) defaults {
	found := defaults{"type": "ClusterIP", "sessionAffinity": "None"}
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
		found["sessionAffinityConfig"] = defaults{"clientIP": defaults{"timeoutSeconds": int64(10800)}}
	}
	return found
}

func defaultPolicyTypes(spec map[string]any) []any {
	if len(listAt(spec, "egress")) > 0 {
		return []any{"Ingress", "Egress"}
	}
	return []any{"Ingress"}
}

func (at place) workloadDefaults(fields map[string]any) defaults {
	switch at.name {
	case "containers", "initContainers":
		return defaults{"imagePullPolicy": defaultPullPolicy(text(fields, "image")),
			"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"}
	case "ports":
		return defaults{"protocol": "TCP"}
	case "livenessProbe", "readinessProbe", "startupProbe":
		return defaults{"timeoutSeconds": int64(1), "periodSeconds": int64(10),
			"successThreshold": int64(1), "failureThreshold": int64(3)}
	case "httpGet":
		return defaults{"path": "/", "scheme": "HTTP"}
	case "grpc":
		return defaults{"service": ""}
	case "fieldRef":
		return defaults{"apiVersion": "v1"}
	case "volumes":
		if len(fields) == 1 {
			return defaults{"emptyDir": defaults{}}
		}
	case "configMap", "secret", "downwardAPI", "projected":
		if at.parent == "volumes" {
			return defaults{"defaultMode": int64(0o644)}
		}
	case "hostPath":
		return defaults{"type": ""}
	case "serviceAccountToken":
		return defaults{"expirationSeconds": int64(3600)}
	case "volumeClaimTemplates":
		setAt(fields, "Pending", "status", "phase")
		return defaults{"apiVersion": "v1", "kind": "PersistentVolumeClaim"}
	case "persistentVolumeClaimRetentionPolicy":
		return defaults{"whenDeleted": "Retain", "whenScaled": "Retain"}
	case "strategy", "updateStrategy", "rollingUpdate":
		return at.strategyDefaults(fields)
	}
	return nil
}

func (at place) strategyDefaults(fields map[string]any) defaults {
	switch kind, strategy := at.kind, text(fields, "type"); {
	case at.name != "rollingUpdate":
		if strategy == "" || (strategy == "RollingUpdate" && kind != kindStatefulSet) {
			return defaults{"type": "RollingUpdate", "rollingUpdate": defaults{}}
		}
		return nil
	case kind == kindDeployment:
		return defaults{"maxSurge": "25%", "maxUnavailable": "25%"}
	case kind == kindDaemonSet:
		return defaults{"maxSurge": int64(0), "maxUnavailable": int64(1)}
	}
	return defaults{"partition": int64(0)}
}

func (at place) otherDefaults(fields map[string]any) defaults {
	isWebhook := strings.Contains(string(at.kind), "WebhookConfiguration")
	switch kind := at.kind; {
	case kind == kindSecret && at.name == "":
		return defaults{"type": "Opaque"}
	case kind == kindAutoscaler:
		return behaviorDefaults(at.name)
	case kind == kindService && at.name == "ports":
		return defaults{"protocol": "TCP", "targetPort": fields["port"]}
	case kind == kindNetworkPolicy && at.name == "ports":
		return defaults{"protocol": "TCP"}
	case strings.Contains(string(at.kind), "RoleBinding") &&
		(at.name == "roleRef" || at.name == "subjects" && fields["kind"] != "ServiceAccount"):
		return defaults{"apiGroup": "rbac.authorization.k8s.io"}
	case kind == kindCRD && at.name == "names":
		return defaults{"singular": strings.ToLower(text(fields, "kind")), "listKind": text(fields, "kind") + "List"}
	case (isWebhook || kind == kindCRD) && at.name == "service":
		return defaults{"port": int64(443)}
	case isWebhook && at.name == "rules":
		return defaults{"scope": "*"}
	case isWebhook && at.name == "webhooks":
		found := defaults{"failurePolicy": "Fail", "matchPolicy": "Equivalent", "timeoutSeconds": int64(10),
			"namespaceSelector": defaults{}, "objectSelector": defaults{}}
		if strings.HasPrefix(string(at.kind), "Mutating") {
			found["reinvocationPolicy"] = "Never"
		}
		return found
	}
	return nil
}

func behaviorDefaults(name string) defaults {
	policy := func(kind string, value int64) any {
		return defaults{"type": kind, "value": value, "periodSeconds": int64(15)}
	}
	switch name {
	case "behavior":
		return defaults{"scaleUp": defaults{}, "scaleDown": defaults{}}
	case "scaleUp":
		return defaults{"selectPolicy": "Max", "stabilizationWindowSeconds": int64(0),
			"policies": []any{policy("Pods", 4), policy("Percent", 100)}}
	case "scaleDown":
		return defaults{"selectPolicy": "Max", "policies": []any{policy("Percent", 100)}}
	}
	return nil
}

// withDefaults returns a custom object, or a part of one, with the defaults of its schema.
func (n node) withDefaults(value any) any {
	if n.schema == nil {
		return value
	}
	switch v := value.(type) {
	case map[string]any:
		filled := maps.Clone(v)
		for name := range n.schema.Properties {
			if _, isSet := filled[name]; !isSet {
				if field, _ := n.field(name); field.defaultValue() != nil && name != "metadata" {
					filled[name] = asDecoded(field.defaultValue())
				}
			}
		}
		for name, child := range filled {
			if field, _ := n.field(name); name != "metadata" {
				filled[name] = field.withDefaults(child)
			}
		}
		return filled
	case []any:
		filled := make([]any, len(v))
		for i, element := range v {
			filled[i] = n.element().withDefaults(element)
		}
		return filled
	}
	return value
}

// asDecoded gives a schema's value the types of an object's, where whole numbers are int64.
func asDecoded(value any) (decoded any) {
	if encoded, err := json.Marshal(value); err != nil || utiljson.Unmarshal(encoded, &decoded) != nil {
		return value
	}
	return decoded
}
