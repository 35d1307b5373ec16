package apply_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// This file generates pairs of manifests, A and B, for one object. Each is valid on its own.

// draw makes the choices of one manifest. B repeats most of A's, so that the two are versions of one thing.
type draw struct {
	random  *rand.Rand
	earlier []int // A's choices, when B is drawn
	choices []int
	// plain leaves out what only a create or a client-side apply takes: nulls and repeated keys.
	plain bool
	// fixed gathers the choices that no update can change.
	fixed string
}

// pick chooses a fragment. One that begins with "!" is not plain, and one with "<" is only for A.
func (d *draw) pick(options ...string) string {
	for attempt := 0; ; attempt++ {
		choice := d.random.IntN(len(options))
		if d.earlier != nil && attempt == 0 && d.random.IntN(5) < 3 {
			choice = d.earlier[len(d.choices)]
		}
		option := options[choice]
		if marks := option[:len(option)-len(strings.TrimLeft(option, "!<"))]; (d.plain && marks != "") ||
			(d.earlier != nil && strings.Contains(marks, "<")) {
			continue
		}
		d.choices = append(d.choices, choice)
		return strings.TrimLeft(option, "!<")
	}
}

// field chooses a value for a field, or leaves it out, or sets it to null.
func (d *draw) field(name string, values ...string) string {
	options := []string{"", "", "!" + name + ": null,"}
	for _, value := range values {
		bare := strings.TrimLeft(value, "!<")
		options = append(options, value[:len(value)-len(bare)]+name+": "+bare+",")
	}
	return d.pick(options...)
}

func (d *draw) immutable(fragment string) string {
	d.fixed += fragment + ";"
	return fragment
}

func (d *draw) document(apiVersion, kind, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: NAME, %s %s}, %s}", apiVersion, kind,
		d.field("labels", "{}", "{tier: a}", "{tier: b, team: x}"), d.field("annotations", "{}", "{note: a}",
			`{note: "", example.com/b: b}`), rest)
}

func (d *draw) container() string {
	return "{name: app, image: " + d.pick("example.invalid/a:1", "example.invalid/a:2", "example.invalid/a:latest",
		"example.invalid/a") + ", " +
		d.field("imagePullPolicy", "Never", "Always") +
		d.field("args", "[]", "[a]", "[b, a]") +
		d.field("env", "[]", "[{name: A, value: a}]", `[{name: B, value: ""}, {name: A, value: b}]`,
			"![{name: A, value: null}]",
			"[{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: B, value: b}]",
			"[{name: A, valueFrom: {secretKeyRef: {name: s, key: k}}}]",
			`![{name: A, value: a}, {name: A, value: "$(A):b"}]`,
			"<[{name: A, value: a}, {name: B}, {name: A, value: c}]") +
		d.field("ports", "[]", "[{containerPort: 80}]", "![{containerPort: 80, protocol: null}]",
			"[{containerPort: 81, name: http}]",
			"[{containerPort: 80, name: http}, {containerPort: 80, protocol: UDP}]",
			"![{containerPort: 80, name: http}, {containerPort: 80, name: metrics}]") +
		d.field("resources", "{}", "{limits: {cpu: 0.5}}", "{limits: {}, requests: {memory: 1024Mi}}",
			"!{limits: null}") +
		d.field("securityContext", "{}", "{privileged: true}", "{runAsUser: 0, capabilities: {drop: [ALL]}}") +
		d.field("livenessProbe", "{httpGet: {port: 80}}", "{tcpSocket: {port: 80}, periodSeconds: 5}",
			"{exec: {command: [t]}}", "{grpc: {port: 80}}") +
		d.field("lifecycle", "{}", "{preStop: {exec: {command: [t]}}}", "{preStop: {httpGet: {port: 80}}}") + "}"
}

func (d *draw) template(more string) string {
	return "template: {metadata: {labels: {app: a}, " + d.field("annotations", "{}", "{sum: a}") + "}, spec: {" + more +
		"containers: [" + d.pick("", "", "{name: first, image: example.invalid/s:1},") + d.container() + d.pick("", "",
		", {name: last, image: example.invalid/s}") + "], " +
		d.pick("", "", "serviceAccountName: strong,", "serviceAccountName: weak,", "serviceAccount: old,",
			`serviceAccountName: "",`, "!serviceAccountName: null,") +
		d.field("volumes", "[]", "[{name: v}]", "[{name: v, emptyDir: {medium: Memory}}]",
			"[{name: v, persistentVolumeClaim: {claimName: c}}]",
			"[{name: w, secret: {secretName: s}}, {name: v, configMap: {name: c}}]",
			"[{name: v, hostPath: {path: /a}}]",
			"[{name: v, projected: {sources: [{serviceAccountToken: {path: t}}]}}]") +
		d.field("nodeSelector", "{}", "{a: b}", "{c: d}") +
		d.field("tolerations", "[]", "[{operator: Exists}]") +
		d.field("imagePullSecrets", "[]", "[{name: a}]", "![{name: a}, {name: b}, {name: a}]") +
		d.field("hostAliases", "[{ip: 192.0.2.1, hostnames: [a]}]",
			"![{ip: 192.0.2.1, hostnames: [a]}, {ip: 192.0.2.1, hostnames: [b]}]") +
		d.field("securityContext", "{}", "{fsGroup: 1}") +
		d.field("affinity", "{}",
			"{podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: k}]}}") +
		d.field("dnsPolicy", "Default") + d.field("hostNetwork", "false") + "}},"
}

const selector = "selector: {matchLabels: {app: a}}, "

func generators() []func(*draw) string {
	deployment := func(d *draw) string {
		return d.document("apps/v1", "Deployment",
			"spec: {"+selector+d.template("")+d.field("replicas", "1", "1", "2")+d.field("revisionHistoryLimit", "2")+
				d.field("strategy", "{}", "{type: Recreate}", "!{type: Recreate, rollingUpdate: null}",
					"{type: RollingUpdate}", "{rollingUpdate: {maxSurge: 2}}")+"}")
	}
	return []func(*draw) string{
		deployment, deployment, generateService, generateService, generateGadget, generateGadget, generateGadget,
		generateAutoscaler, generateJob, generateWebhook,
		func(d *draw) string {
			return d.document("apps/v1", "StatefulSet",
				"spec: {"+selector+d.template("")+d.immutable(d.pick("", "", "", "", "serviceName: s,"))+
					d.field("updateStrategy", "{type: OnDelete}", "{type: RollingUpdate}",
						"{type: RollingUpdate, rollingUpdate: {partition: 1}}")+"}")
		},
		func(d *draw) string {
			return d.document("apps/v1", "DaemonSet", "spec: {"+selector+d.template("")+
				d.field("updateStrategy", "{}", "{type: OnDelete}", "{rollingUpdate: {maxUnavailable: 2}}")+"}")
		},
		func(d *draw) string {
			return d.document("batch/v1", "CronJob",
				"spec: {schedule: '@daily', "+d.field("suspend", "true")+d.field("concurrencyPolicy", "Forbid")+
					"jobTemplate: {spec: {"+d.field("backoffLimit", "0")+d.template("restartPolicy: Never,")+"}}}")
		},
		func(d *draw) string {
			return d.document("v1", "ConfigMap", d.field("data", "{}", "{a: x}", `{a: "", b: x}`,
				"!{a: null, c: x}")+d.field("binaryData", "{}", "{z: eA==}"))
		},
		func(d *draw) string {
			return d.document("v1", "Secret", d.immutable(d.pick("", "", "", "type: example.com/t,"))+
				d.field("data", "{}", "{a: eA==}", "{a: eQ==, b: eA==}")+d.field("stringData", "{}",
				"{b: s}", "{c: s}"))
		},
		func(d *draw) string {
			return d.document("v1", "ServiceAccount", d.field("automountServiceAccountToken", "false")+
				d.field("imagePullSecrets", "[]", "[{name: a}]")+d.field("secrets", "[]", "[{name: a}]",
				"![{name: a}, {name: a}]"))
		},
		func(d *draw) string {
			return d.document("networking.k8s.io/v1", "NetworkPolicy",
				"spec: {podSelector: "+d.pick("{}", "{matchLabels: {a: b}}")+", "+
					d.field("ingress", "[]", "[{}]", "[{ports: [{port: 80}]}]")+d.field("egress", "[]",
					"[{}]")+d.field("policyTypes", "[Egress]", "[]")+"}")
		},
		func(d *draw) string {
			const service, resource = "{service: {name: s, port: {number: 80}}}", "{resource: {kind: Bucket, name: b}}"
			return d.document("networking.k8s.io/v1", "Ingress",
				"spec: {defaultBackend: "+d.pick(service, resource, "{service: {name: s, port: {name: http}}}")+", "+
					d.field("ingressClassName", "a")+d.field("tls", "[]",
					"[{hosts: [a.example]}]")+d.field("rules", "[]",
					"[{host: a.example}]")+"}")
		},
		func(d *draw) string {
			return d.document("policy/v1", "PodDisruptionBudget",
				"spec: {"+d.pick("minAvailable: 1,", "maxUnavailable: 50%,", "!minAvailable: null, maxUnavailable: 1,")+
					d.field("selector", "{}", "{matchLabels: {a: b}}",
						"{matchExpressions: [{key: a, operator: Exists}]}")+"}")
		},
		func(d *draw) string {
			return d.document("rbac.authorization.k8s.io/v1", "RoleBinding",
				"roleRef: {kind: Role, name: "+d.immutable(d.pick("a", "a", "a", "b"))+"}, "+
					d.field("subjects", "[]", "[{kind: User, name: u}]",
						"[{kind: ServiceAccount, name: s}, {kind: Group, name: g}]"))
		},
		func(d *draw) string {
			return d.document("rbac.authorization.k8s.io/v1", "Role",
				d.field("rules", "[]", `[{apiGroups: [""], resources: [pods], verbs: [get]}]`))
		},
	}
}

func generateService(d *draw) string {
	const cluster = "selector: {app: a}, "
	kind := d.pick(cluster, cluster+"type: ClusterIP,", `selector: {b: c}, clusterIP: "",`, cluster+"type: NodePort,",
		cluster+"type: NodePort, externalTrafficPolicy: Local,",
		cluster+"type: LoadBalancer,", cluster+"type: LoadBalancer, externalTrafficPolicy: Local,",
		cluster+"clusterIP: None,", "clusterIP: None,",
		cluster+"ipFamilyPolicy: PreferDualStack,", "type: ExternalName, externalName: a.example,")
	d.immutable(fmt.Sprint(strings.Contains(kind, "None"), kind == "clusterIP: None,"))
	return d.document("v1", "Service", "spec: {"+kind+"ports: "+d.pick("[{port: 80}]", "[{port: 80, targetPort: 8080}]",
		"![{port: 80, protocol: null, targetPort: null}]",
		"[{port: 81, name: a}]", "[{port: 80, name: a}, {port: 80, name: b, protocol: UDP}]",
		"[{port: 82, name: b, targetPort: http}, {port: 80, name: a}]")+", "+
		d.pick("", "", "sessionAffinity: ClientIP,",
			"sessionAffinity: ClientIP, sessionAffinityConfig: {clientIP: {timeoutSeconds: 5}},")+
		d.field("publishNotReadyAddresses", "true", "false")+"}")
}

func generateJob(d *draw) string {
	fixed := d.immutable(d.pick("", "", "", "completions: 2,",
		"parallelism: 2,") + "template: {spec: {restartPolicy: Never, containers: [{name: c, image: " +
		d.pick("a:1", "a:1", "a:1", "a:2") + "}]}}")
	// With no label of its own, a Job that is created gets those of its pods.
	return "{apiVersion: batch/v1, kind: Job, metadata: {name: NAME, labels: {tier: " + d.pick("a",
		"b") + "}}, spec: {" +
		d.field("suspend", "true") + d.field("ttlSecondsAfterFinished",
		"60") + d.field("backoffLimit", "1") + fixed + "}}"
}

// generateWebhook intercepts only a kind that does not exist.
func generateWebhook(d *draw) string {
	return d.document("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration",
		"webhooks: [{name: a.example.com, sideEffects: None, "+
			"admissionReviewVersions: [v1], clientConfig: {"+d.pick("service: {namespace: a, name: a}",
			"service: {namespace: a, name: a, port: 1}", "url: 'https://127.0.0.1:1'")+"}, "+
			d.field("rules", "[]",
				"[{apiGroups: [none.example.com], apiVersions: [v1], operations: [CREATE], resources: [none]}]")+
			d.field("failurePolicy", "Ignore")+d.field("objectSelector", "{}", "{matchLabels: {a: b}}")+"}]")
}

func generateAutoscaler(d *draw) string {
	spec := "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: none}, maxReplicas: 5, " +
		d.field("minReplicas", "2")
	v1 := d.field("targetCPUUtilizationPercentage", "50", "60")
	v2 := d.field("metrics",
		"[{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]",
		"[{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}}]") +
		d.field("behavior", "{scaleDown: {stabilizationWindowSeconds: 60}}")
	if d.pick("v1", "v2") == "v1" {
		return d.document("autoscaling/v1", "HorizontalPodAutoscaler", spec+v1+"}")
	}
	return d.document("autoscaling/v2", "HorizontalPodAutoscaler", spec+v2+"}")
}

// gadgetDefinition serves two versions, of which the later has one more field.
func gadgetDefinition() string {
	version := func(name, more string) string {
		return fmt.Sprintf(
			`{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object,
  properties: {spec: {type: object, properties: {%s
  size: {type: integer, default: 1}, note: {type: string}, maybe: {type: string, nullable: true},
  zone: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: stays put}]},
  tags: {type: object, additionalProperties: {type: string}},
  whole: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}},
  free: {type: object, x-kubernetes-preserve-unknown-fields: true},
  set: {type: array, x-kubernetes-list-type: set, items: {type: string}},
  source: {type: object, maxProperties: 1, properties: {git: {type: object, properties: {ref: {type: string,
  default: main}}}, url: {type: string}}},
  keyed: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name, class],
  items: {type: object, required: [name],
    properties: {name: {type: string}, class: {type: string, default: c}, v: {type: string, default: d}}}}}}}}}}`,
			name, name == "v1", more)
	}
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: gadgets.pairs.example.com},
  spec: {group: pairs.example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets}, versions: [` +
		version("v1beta1", "") + ", " + version("v1", "mode: {type: string, default: deny},") + "]}}"
}

func generateGadget(d *draw) string {
	version, mode := d.pick("v1", "v1", "v1beta1"), d.field("mode", "allow")
	if version == "v1beta1" {
		mode = ""
	}
	return d.document("pairs.example.com/"+version, "Gadget",
		"spec: {"+mode+"zone: "+d.immutable(d.pick("a", "a", "a", "a", "b"))+", "+
			d.field("size", "1", "2")+d.field("note", "a", `""`)+d.field("maybe", "a")+
			d.field("tags", "{}", "{a: b}", "{c: d}", "!{a: null}")+d.field("whole", "{}", "{a: b}", "{c: d}")+
			d.field("free", "{}", "{a: {b: 1}}", "{a: {}}", "{a: [1]}", "!{a: null}", "{a: {c: 2}, d: x}")+
			d.field("set", "[]", "[a]", "[b, a]")+d.field("source", "{}", "{git: {}}", "{git: {ref: a}}", "{url: u}")+
			d.field("keyed", "[]", "[{name: a}]", "[{name: a, v: x}]", "[{name: b}, {name: a, class: k}]")+"}")
}
