package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func (a *app) getProfilesCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:               "profiles [PROFILE...]",
		Aliases:           profileKind.aliases("profiles"),
		Short:             "List the ways to score nodes, with the weight of every rule",
		Example:           "  berth get profiles\n  berth get profile pack -o yaml",
		ValidArgsFunction: a.complete(a.profileNames),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.getProfiles(cmd.Context(), args, format) },
	}
	outputFlag(cmd, &format)
	return cmd
}

func (a *app) getProfiles(ctx context.Context, names []string, format string) error {
	if err := a.connect(ctx); err != nil {
		return err
	}
	response, err := a.client.Clusters.ListProfiles(ctx, &pb.ListProfilesRequest{})
	if err != nil {
		return err
	}
	profiles, missing := pickNamed(response.GetProfiles(), names, (*pb.Profile).GetName, view.NewProfile, noSuchProfile)
	table := func() display.Table { return view.ProfileTable(profiles) }
	return a.printList(format, map[string]any{"profiles": profiles}, table, "There are no profiles.", missing)
}

func (a *app) removeProfileCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "profile PROFILE...",
		Aliases:           profileKind.aliases("profile"),
		Short:             "Remove profiles that neither the cluster nor any pod uses",
		Example:           "  berth remove profile cheap",
		Args:              atLeastOne("profile"),
		ValidArgsFunction: a.complete(a.profileNames),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.removeProfiles(cmd.Context(), args) },
	}
}

func (a *app) removeProfiles(ctx context.Context, names []string) error {
	if err := checkNames("the profile's name", names...); err != nil {
		return err
	}
	if err := a.connect(ctx); err != nil {
		return err
	}
	response, err := a.client.Clusters.RemoveProfiles(ctx, &pb.RemoveProfilesRequest{Names: names})
	failures := []error{err}
	for i, result := range response.GetResults() {
		failures = append(failures, a.sayRemoved("profile "+names[i], result, noSuchProfile(names[i])))
	}
	return errors.Join(failures...)
}

func noSuchProfile(name string) error {
	return fmt.Errorf("there is no profile %q; 'berth get profiles' lists them", name)
}
