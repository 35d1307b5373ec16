package cli

import (
	"context"
	"strconv"

	"github.com/pando-k8s/pando/internal/cluster"
	"github.com/pando-k8s/pando/internal/cluster/converge"
	"github.com/pando-k8s/pando/internal/planfile"
)

func (f *clusterFlags) planInput(ctx context.Context, conn *converge.Connection) (planfile.ClusterInput, error) {
	parts, err := conn.Inputs(ctx)
	options := map[string]string{"--adopt": strconv.FormatBool(f.adopt)}
	return planfile.ClusterInput{Name: conn.Spec().Name, Options: options, Parts: parts}, err
}

// savePlan writes the file of --save-plan, if there is that flag.
func (f *clusterFlags) savePlan(ctx context.Context, conn *converge.Connection, plan cluster.Plan) error {
	if f.plan.saveTo == "" {
		return nil
	}
	in, err := f.planInput(ctx, conn)
	if err != nil {
		return err
	}
	state, err := conn.Observe(ctx)
	if err != nil {
		return err
	}
	file, err := planfile.NewForCluster(in, state, plan)
	if err != nil {
		return err
	}
	return file.Write(string(f.plan.saveTo))
}

// readPlan returns nil without --plan.
func (f *clusterFlags) readPlan() (*planfile.File, error) {
	if f.plan.follow == "" {
		return nil, nil
	}
	return planfile.Read(string(f.plan.follow), planfile.ForCluster)
}

// binding holds a run to a plan. It is nil if file is.
func (f *clusterFlags) binding(
	ctx context.Context, conn *converge.Connection, file *planfile.File,
) (*converge.Binding, error) {
	if file == nil {
		return nil, nil
	}
	in, err := f.planInput(ctx, conn)
	check := func(state cluster.State, now cluster.Plan) error {
		return withPlanRemedy(file.CheckCluster(in, state, now))
	}
	return &converge.Binding{Reviewed: file.Reviewed(), Check: check}, err
}
