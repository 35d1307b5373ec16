package tenancy

import (
	"fmt"
	"regexp"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v2 "github.com/pando-k8s/pando/api/tenancy/v2"
)

// leadingDays has few enough digits that the days fit into a Duration.
var leadingDays = regexp.MustCompile(`^(\d{1,5})d(\d.*)?$`)

// ParseTTL reads a positive duration as Go writes it, which may start with whole days.
func ParseTTL(text string) (time.Duration, error) {
	days, rest := 0, text
	if parts := leadingDays.FindStringSubmatch(text); parts != nil {
		days, _ = strconv.Atoi(parts[1]) // it is all digits
		rest = "0s" + parts[2]
	}
	ttl, err := time.ParseDuration(rest)
	if ttl += time.Duration(days) * 24 * time.Hour; err != nil || ttl <= 0 {
		return 0, fmt.Errorf("%.40q is not a positive duration such as 90m, 36h or 7d", text)
	}
	return ttl, nil
}

// Expiry returns when a SubNamespace is due to be deleted, or the zero time if it has no valid TTL.
func Expiry(sub metav1.Object) (time.Time, error) {
	text, ok := sub.GetAnnotations()[v2.AnnotationTTL]
	if !ok {
		return time.Time{}, nil
	}
	ttl, err := ParseTTL(text)
	if err != nil {
		return time.Time{}, fmt.Errorf("annotation %s: %w", v2.AnnotationTTL, err)
	}
	return sub.GetCreationTimestamp().Add(ttl), nil
}
