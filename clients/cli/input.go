package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// readFiles reads and checks all the files, and prints their warnings. If the command has connected,
// DaemonSets also get pods on the server's nodes.
func (a *app) readFiles(ctx context.Context, paths []string) (*files.Bundle, error) {
	if slices.Contains(paths, "-") && display.Terminal(a.stdin) != nil {
		a.notes.Linef("Reading from the terminal; end with Ctrl-D.")
	}
	progress := display.NewProgress(a.stderr, "reading")
	options := files.Options{Stdin: a.stdin, Progress: progress.Set}
	if a.client != nil {
		options.OtherNodes = func() ([]*pb.Node, error) { return collect(a.client.ListNodes(ctx, nil)) }
	}
	bundle, err := interruptibly(ctx, func() (*files.Bundle, error) { return files.Read(paths, options) })
	progress.Close()
	if err != nil {
		return nil, faultsOf(err)
	}
	for _, warning := range bundle.Warnings {
		a.warnf("%s", warning)
	}
	return bundle, a.checkProfiles(ctx, bundle)
}

// faultsOf makes an error of each line of the reader's, which has spelt out the line breaks of users.
func faultsOf(err error) error {
	var faults []error
	for line := range strings.SplitSeq(err.Error(), "\n") {
		faults = append(faults, errors.New(line))
	}
	return errors.Join(faults...)
}

// interruptibly returns when the work is done or ctx ends. A read from a pipe or a terminal cannot be
// cancelled, so it is left behind for the process's exit to end.
func interruptibly[T any](ctx context.Context, work func() (*T, error)) (*T, error) {
	var value *T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// checkProfiles finds now what the scheduler would refuse only after other items were written.
func (a *app) checkProfiles(ctx context.Context, bundle *files.Bundle) error {
	profiles := slices.Clone(builtInProfiles)
	add := func(name string) {
		if !slices.Contains(profiles, name) {
			profiles = append(profiles, name)
		}
	}
	for _, item := range bundle.Profiles {
		add(item.Model.Name)
	}
	if a.client != nil {
		response, err := a.client.Clusters.ListProfiles(ctx, &pb.ListProfilesRequest{})
		if err != nil {
			return err
		}
		for _, profile := range response.GetProfiles() {
			add(profile.GetName())
		}
	}
	check := func(profile string) error {
		if profile == "" || slices.Contains(profiles, profile) {
			return nil
		}
		return fmt.Errorf("profile: there is no profile %q; write %s", profile, oneOf(profiles))
	}
	if err := check(bundle.Settings.GetProfile()); err != nil {
		return fmt.Errorf("settings: %w", err)
	}
	for _, pod := range bundle.Pods {
		if err := check(pod.Model.Spec.Profile); err != nil {
			return fmt.Errorf("%s: pod %q: %w", pod.Place, pod.Model.Name, err)
		}
	}
	return nil
}
