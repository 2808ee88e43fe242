package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/soothsum/soothsum/internal/audit"
)

func newAuditCommand() *cobra.Command {
	var r rehearsalFlags
	cmd := &cobra.Command{
		Use: "audit", Short: "Measure what the cloud, or a reader of the result, could work out about users, in a rehearsal", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if r.Truth != "" {
				return errors.New("an audit has no use for --truth: `peer solve` measures the error")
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
	return cmd
}
