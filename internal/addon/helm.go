package addon

import (
	"context"
	"errors"
	"fmt"

	"github.com/pando-k8s/pando/internal/addon/release"
)

// claimReleases refuses a chart whose release Helm manages, or prepares its take-over. It writes nothing.
func (d *delivery) claimReleases(ctx context.Context, goal Goal) error {
	r := rendering{variant: goal.Fetched.variants.of(goal.Name, goal.Labels)}
	for _, p := range goal.Fetched.parts {
		c := p.chart
		if c == nil {
			continue
		}
		values, err := r.valuesOf(c)
		if err == nil {
			err = d.release.ClaimPart(ctx, release.PartClaim{
				Name: c.release, Namespace: c.namespace, Chart: c.Chart, Values: values, Digest: c.digestWith(values),
				TakeOver: c.takeOver,
			})
		}
		if err != nil {
			return fmt.Errorf("chart %s: %w", c, withHelmRemedy(err))
		}
	}
	return nil
}

func withHelmRemedy(err error) error {
	if _, ok := errors.AsType[*release.HelmOwnsError](err); ok {
		return fmt.Errorf("%w; set takeOver: true on the chart to manage it with Pando from now on, "+
			"or choose another release", err)
	}
	if _, ok := errors.AsType[*release.HelmValuesError](err); ok {
		return fmt.Errorf("%w; set them in the chart's values, as 'helm get values' prints them or otherwise", err)
	}
	return err
}
