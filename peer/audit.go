package main

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/soothsum/soothsum/internal/audit"
	"github.com/soothsum/soothsum/internal/audit/homes"
	"github.com/soothsum/soothsum/internal/terms"
	"github.com/soothsum/soothsum/task"
)

func newAuditCommand() *cobra.Command {
	var r rehearsalFlags
	cmd := &cobra.Command{
		Use: "audit", Short: "Measure what the cloud, or a reader of the result, could work out about users, in a rehearsal", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if r.Truth != "" {
				return errors.New("an audit has no use for --truth: `peer solve` measures the error")
			}
			if r.Task != "" {
				t, err := task.Load(r.Task)
				if err != nil {
					return err
				}
				if t.Recurs() {
					return r.auditHomes(cmd, t)
				}
			}
			progress := progressOf(cmd)
			r.Unpooled = true // the attacks know only objects that users read themselves
			scenario, err := r.prepare(cmd, progress)
			if err != nil {
				return err
			}
			report, err := audit.Run(cmd.Context(), scenario)
			if err != nil {
				return err
			}
			progress.Print(report)
			if r.report == "" {
				return nil
			}
			return report.Write(r.report)
		},
	}
	r.register(cmd.Flags())
	cmd.Flag("truth").Hidden = true
	cmd.Flag("users").Usage = fmt.Sprintf("users in the made-up city (default 20, or %d for a recurring task)", homes.UsualUsers)
	return cmd
}

// auditHomes attacks the results of a recurring task.
func (r *rehearsalFlags) auditHomes(cmd *cobra.Command, t *task.Task) error {
	const oneRun = "To audit one run, give the task a [time] with a start and an end in place of every"
	if t.Map == nil {
		return fmt.Errorf("%s: a recurring task is audited for homes, which needs a [map]. %s", r.Task, oneRun)
	}
	var unused error
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !slices.Contains([]string{"task", "users", "min-observers", "seed", "report"}, flag.Name) {
			unused = fmt.Errorf("a recurring task is audited as it is, in made-up cities, so there is no use for --%s. %s", flag.Name, oneRun)
		}
	})
	if err := cmp.Or(unused, r.check(cmd.Flags().Changed), checkOutputs([]string{r.report}, append(t.Files(), r.Task))); err != nil {
		return err
	}
	if !cmd.Flags().Changed("seed") {
		r.Seed = rand.Uint64N(1_000_000)
	}
	t.MinObservers = cmp.Or(r.MinObservers, t.MinObservers)
	progress := progressOf(cmd)
	progress.Printf("%s\nseed: %d", terms.Describe(t), r.Seed)
	if t.Protocol != task.MPC {
		progress.Print("the results are rounded as under mpc: under rounds they show more, and the cloud also sees every cell's count")
	}
	report, err := homes.Run(cmd.Context(), t, cmp.Or(r.Users, homes.UsualUsers), r.Seed)
	if err != nil {
		return err
	}
	progress.Print(report)
	if r.report == "" {
		return nil
	}
	return report.Write(r.report)
}
