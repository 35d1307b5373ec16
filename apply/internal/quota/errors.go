package quota

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/pando-k8s/pando/apply/internal/meta"
	"github.com/pando-k8s/pando/apply/internal/servererr"
	"github.com/pando-k8s/pando/kube"
)

var quotaFigures = regexp.MustCompile(`requested: (\S+), used: (\S+), limited: ([^\s;]+)`)

// FitsWithout reports whether err comes from a quota that has room once old is gone.
func FitsWithout(err error, of kube.Resource, old *meta.Object) bool {
	if !servererr.ExceedsQuota(err) {
		return false
	}
	figures := quotaFigures.FindStringSubmatch(err.Error())
	if figures == nil {
		return false
	}
	needed := parseUsage(figures[1])
	addUsage(needed, parseUsage(figures[2]))
	subtractUsage(needed, usageOf(of, old))
	for name, limit := range parseUsage(figures[3]) {
		if limit.Cmp(needed[name]) < 0 {
			return false
		}
	}
	return true
}

// parseUsage reads "pods=1,requests.cpu=500m".
func parseUsage(list string) corev1.ResourceList {
	usage := corev1.ResourceList{}
	for pair := range strings.SplitSeq(list, ",") {
		name, amount, _ := strings.Cut(pair, "=")
		if quantity, err := resource.ParseQuantity(amount); err == nil {
			usage[corev1.ResourceName(name)] = quantity
		}
	}
	return usage
}
