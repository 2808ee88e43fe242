package main

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/soothsum/soothsum/task"
)

//go:embed templates
var templates embed.FS

func newInitCommand() *cobra.Command {
	var kind string
	cmd := &cobra.Command{
		Use: "init [FILE]", Short: "Write a commented task file to start from (default: task.toml)", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := append(args, "task.toml")[0]
			start, err := templates.ReadFile("templates/" + kind + ".toml")
			if err != nil {
				return fmt.Errorf("--kind %q is not one of number, label, map", kind)
			}
			terms, _ := templates.ReadFile("templates/terms.txt") // it is built in
			text := strings.NewReplacer("TERMS\n", string(terms), "TODAY", time.Now().Format(time.DateOnly)).Replace(string(start))
			if err := writeNew(path, text); err != nil {
				return err
			}
			progressOf(cmd).Printf("wrote %s: edit it, then try it with `peer check --task %[1]s --readings FILE` or `peer testnet --task %[1]s`", path)
			return nil
		},
	}
	cmd.Flags().StringVar(&kind, "kind", task.Number, "number or label, for listed objects; or map, for a campaign with a level each hour and a map each month")
	_ = cmd.RegisterFlagCompletionFunc("kind", cobra.FixedCompletions([]string{task.Number, task.Label, "map"}, cobra.ShellCompDirectiveNoFileComp)) // the flag is there
	return cmd
}

func writeNew(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, task.PublicFile)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and is left as it is: name another file", path)
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
