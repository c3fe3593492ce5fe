package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/internal/core/model"
)

const (
	formatTable = "table"
	formatWide  = "wide"
	formatJSON  = "json"
	formatYAML  = "yaml"
)

var (
	builtInProfiles         = []string{model.ProfileSpread, model.ProfilePack, model.ProfilePackGPU}
	completeBuiltInProfiles = cobra.FixedCompletions(builtInProfiles, cobra.ShellCompDirectiveNoFileComp)
)

// choice is a flag that takes one of a few words.
type choice struct {
	value   *string
	allowed []string
}

func (c choice) String() string { return *c.value }
func (choice) Type() string     { return "string" }

func (c choice) Set(word string) error {
	i := slices.IndexFunc(c.allowed, func(allowed string) bool { return strings.EqualFold(allowed, word) })
	if i < 0 {
		return fmt.Errorf("write %s", oneOf(c.allowed))
	}
	*c.value = c.allowed[i]
	return nil
}

// choiceFlag adds a flag whose default is what value holds now.
func choiceFlag(cmd *cobra.Command, value *string, name, short, usage string, allowed ...string) {
	cmd.Flags().VarP(choice{value, allowed}, name, short, usage+": "+oneOf(allowed))
	completeFlag(cmd, name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
}

func oneOf(words []string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// outputFlag adds -o, which takes table, json, yaml and any more that are given.
func outputFlag(cmd *cobra.Command, format *string, more ...string) {
	*format = formatTable
	choiceFlag(cmd, format, "output", "o", "the output's `FORMAT`", slices.Concat([]string{formatTable}, more, []string{formatJSON, formatYAML})...)
}

// print writes the value as JSON or YAML, or else has it written for people.
func (a *app) print(format string, value any, forPeople func()) error {
	switch format {
	case formatJSON:
		return a.out.JSON(value)
	case formatYAML:
		return a.out.YAML(value)
	}
	forPeople()
	return nil
}

func fileFlag(cmd *cobra.Command, paths *[]string) {
	cmd.Flags().StringArrayVarP(paths, "file", "f", nil, "a `FILE` of YAML, JSON or CSV, a folder of them, or - for standard input; may be repeated")
	completeFlag(cmd, "file", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
}

func profileFlag(cmd *cobra.Command, profile *string, usage string, complete cobra.CompletionFunc) {
	cmd.Flags().StringVar(profile, "profile", "", usage+": spread, pack, pack-gpu or one of your own")
	completeFlag(cmd, "profile", complete)
}

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err) // the flag's name is misspelt
	}
}
