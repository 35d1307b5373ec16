package export

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/pando-k8s/pando/api/v1alpha1"
	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/resolve"
	"github.com/pando-k8s/pando/internal/cluster/validate"
)

// dropInvalidFields takes out, and lists, each setting that a Cluster may not have.
// It fails on what no Cluster can do without, such as a version that Pando does not run.
func (c *conversion) dropInvalidFields() (err error) {
	for {
		if c.Resolved, err = resolve.Cluster(c.Cluster, c.hidden); err == nil {
			return nil
		}
		invalid, _ := errors.AsType[validate.Errors](err)
		i := slices.IndexFunc(invalid, func(e validate.Error) bool { return optionalPart(e.Path) != nil })
		if i < 0 || !c.remove(optionalPart(invalid[i].Path)) {
			return fmt.Errorf("no valid Cluster describes this cluster:\n%s", c.secrets.Text(err.Error()))
		}
		c.omit("", "left out, since a Cluster cannot have it: "+validate.Errors{invalid[i]}.Error(), "")
	}
}

// optionalPart returns the setting that a path leads into, if a Cluster can do without that, or else nil.
func optionalPart(at validate.Path) validate.Path {
	if len(at) < 2 || at[0] != "spec" {
		return nil
	}
	depth, optional := map[string]int{"proxy": 2, "files": 3, "registries": 3, "kubeadm": 4, "pools": 5}[at[1]]
	if !optional || len(at) < depth {
		return nil
	}
	isIndex := func(key string) bool {
		_, err := strconv.Atoi(key)
		return err == nil
	}
	if item := slices.IndexFunc(at[depth:], isIndex); item >= 0 && at[1] == "kubeadm" {
		depth += item + 1
	}
	return at[:depth]
}

// remove reports whether the Cluster had the field.
func (c *conversion) remove(at validate.Path) bool {
	pointer := ""
	for _, key := range at {
		pointer += "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key)
	}
	patch, _ := jsonpatch.DecodePatch(fmt.Appendf(nil, `[{"op":"remove","path":%s}]`, encode(pointer)))
	rest, err := patch.Apply(encode(c.Cluster))
	c.Cluster = &v1alpha1.Cluster{}
	return err == nil && json.Unmarshal(rest, c.Cluster) == nil
}

// AddPlan lists what the plan of the Cluster would refuse or change, beyond what every adoption changes.
func (r *Result) AddPlan(plan cluster.Plan) {
	for _, blocker := range plan.Blockers {
		r.omit(blocker.Host, "a plan is refused: "+blocker.Reason, blocker.Remedy)
	}
	for _, step := range plan.Steps {
		switch {
		case step.Addon != "": // the addons were not compared
		case r.Managed && len(step.Changes) == 0:
			r.omit(step.Host, fmt.Sprintf("a plan has the step %s: %s", step.Action, step.Reason), "")
		case r.Managed || slices.Contains(settingActions, step.Action):
			for _, change := range step.Changes {
				if r.Managed || !isPartOfAdoption(change, step.Changes) {
					r.omit(step.Host, "a plan changes this: "+change, "")
				}
			}
		}
	}
}

// settingActions are those whose changes are the cluster's own settings.
var settingActions = []cluster.Action{
	cluster.Adopt, cluster.ConvertEtcd, cluster.UpdateControlPlane, cluster.UpdateNode, cluster.RollOut,
	cluster.ReissueAPIServerCertificate,
}

// isPartOfAdoption reports whether one of a step's changes only leads a component to etcd or the API in Pando's way.
func isPartOfAdoption(change string, all []string) bool {
	isEtcdKeys := func(change string) bool { return strings.Contains(change, ": volume etcd-certs-") }
	isDerived := func(flag string) bool { return strings.Contains(change, ": --"+flag+": ") }
	// A manifest that loses a volume also differs as a whole.
	withEtcdKeys := strings.HasPrefix(change, string(cluster.APIServer)+": manifest: ") &&
		slices.ContainsFunc(all, isEtcdKeys)
	return isEtcdKeys(change) || withEtcdKeys || slices.ContainsFunc(derivedFlags, isDerived) ||
		strings.Contains(change, ": --"+encryptionFlag+": "+kubesprayKeyFile+" -> ") ||
		strings.Contains(change, ": leaves the endpoint ")
}
