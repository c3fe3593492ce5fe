package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	"github.com/berth-scheduler/berth/clients/cli/internal/simulation"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// readFiles reads and checks all the files, and prints their warnings. If the command has connected,
// DaemonSets also get pods on the server's nodes.
func (a *app) readFiles(ctx context.Context, paths []string) (*files.Bundle, error) {
	bundle, err := a.readBundle(ctx, paths)
	if err != nil {
		return nil, err
	}
	return bundle, a.checkProfiles(ctx, bundle)
}

// readBundle is readFiles for a command that changes nothing, and so can leave profiles for the scheduler to check.
func (a *app) readBundle(ctx context.Context, paths []string) (*files.Bundle, error) {
	if slices.Contains(paths, "-") && display.Terminal(a.stdin) != nil {
		a.notes.Linef("Reading from the terminal; end with Ctrl-D.")
	}
	progress := display.NewProgress(a.stderr, "reading")
	options := files.Options{Stdin: a.stdin, Progress: progress.Set}
	if a.client != nil {
		options.OtherNodes = func() ([]*pb.Node, error) { return collect(a.client.ListNodes(ctx, nil)) }
		options.OtherQueues = func() ([]*pb.Queue, error) { return collect(a.client.ListQueues(ctx)) }
	}
	bundle, err := interruptibly(ctx, func() (*files.Bundle, error) { return files.Read(paths, options) })
	progress.Close()
	if err != nil {
		return nil, faultsOf(err)
	}
	for _, warning := range bundle.Warnings {
		a.warnf("%s", warning)
	}
	return bundle, nil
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

// readToApply also finds the faults in queues that the server would find only after other items were written.
func (a *app) readToApply(ctx context.Context, paths []string) (*files.Bundle, error) {
	bundle, err := a.readFiles(ctx, paths)
	if err != nil {
		return nil, err
	}
	a.warnOfUnknownResources(ctx, mentionsInFiles(bundle), bundle)
	namesQueue := func(pod files.Item[pb.PodSpec, model.Pod]) bool { return pod.Model.Spec.Queue != "" }
	if len(bundle.Queues) == 0 && !slices.ContainsFunc(bundle.Pods, namesQueue) {
		return bundle, nil
	}
	present, err := collect(a.client.ListQueues(ctx))
	if err != nil {
		return nil, err
	}
	return bundle, cmp.Or(simulation.CheckQueues(bundle, present), checkPodsQueues(bundle, present))
}

func checkPodsQueues(bundle *files.Bundle, present []*pb.Queue) error {
	parents := map[string]string{model.DefaultQueue: ""}
	for _, queue := range present {
		parents[queue.GetSpec().GetName()] = queue.GetSpec().GetParent()
	}
	for _, item := range bundle.Queues {
		parents[item.Model.Name] = item.Model.Parent
	}
	leaves := maps.Clone(parents)
	for _, parent := range parents {
		delete(leaves, parent)
	}
	for _, pod := range bundle.Pods {
		name := cmp.Or(pod.Model.Spec.Queue, model.DefaultQueue)
		if _, takesPods := leaves[name]; takesPods || pod.Model.State != model.Pending {
			continue
		}
		fault := fmt.Sprintf("there is no queue %q", name)
		if _, known := parents[name]; known {
			fault = fmt.Sprintf("%q has children, so it takes no pods", name)
		}
		return fmt.Errorf("%s: pod %q: queue: %s; those that take pods are %s", pod.Place, pod.Model.Name, fault,
			display.Some(slices.Sorted(maps.Keys(leaves)), shownReasons))
	}
	return nil
}
