package cli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/files"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

func (a *app) setQuotaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "quota NAMESPACE... (NAME=AMOUNT | NAME-)...",
		Aliases: quotaKind.aliases("quota"),
		Short:   "Bound what namespaces' placed pods may hold",
		Long: `Bound what namespaces' placed pods may hold of a resource, a kind of device, one of the
cluster's resources, or pods. NAME- lifts one bound, and those not named stay. Pods
that would pass a quota wait; those that are placed already stay.`,
		Example:           "  berth set quota ml gpu=8 memory=512Gi pods=100\n  berth set quota ml pods-",
		ValidArgsFunction: a.complete(a.namespaceNames),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.setQuotas(cmd.Context(), args) },
	}
}

func (a *app) setQuotas(ctx context.Context, args []string) error {
	names, edits := splitEdits(args, "=")
	if len(names) == 0 || len(edits) == 0 {
		return usagef("name a namespace, and then amounts to set, as gpu=8, or to lift, as gpu-")
	}
	var words, lifted []string
	for word := range strings.SplitSeq(strings.Join(edits, ","), ",") {
		if name, found := strings.CutSuffix(word, "-"); found && !strings.Contains(name, "=") {
			lifted = append(lifted, name)
		} else {
			words = append(words, word)
		}
	}
	amounts, err := parseAmounts("quota", words)
	if err != nil {
		return err
	}
	if _, refusal := wire.NamespaceFromProto(&pb.Namespace{Name: names[0], Quota: amounts}); refusal != nil {
		return usageError{refusal}
	}
	err = a.editNamespaces(ctx, names, "quota set", func(namespace *pb.Namespace) {
		namespace.Quota = edited(namespace.GetQuota(), amounts, lifted)
	})
	if err == nil {
		a.warnOfUnknownResources(ctx, mentionsIn("quota", amounts), &files.Bundle{})
	}
	return err
}

func (a *app) removeQuotaCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "quota NAMESPACE...",
		Aliases:           quotaKind.aliases("quota"),
		Short:             "Lift namespaces' quotas; their labels stay",
		Example:           "  berth remove quota ml",
		Args:              atLeastOne("namespace"),
		ValidArgsFunction: a.complete(a.namespaceNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.editNamespaces(cmd.Context(), args, "quota removed", func(namespace *pb.Namespace) { namespace.Quota = nil })
		},
	}
}

// editNamespaces changes a part of some namespaces, which the API sets only whole.
func (a *app) editNamespaces(ctx context.Context, names []string, done string, edit func(*pb.Namespace)) error {
	if err := a.connect(ctx); err != nil {
		return err
	}
	present := map[string]*pb.Namespace{}
	for namespace, err := range a.client.ListNamespaces(ctx) {
		if err != nil {
			return err
		}
		present[namespace.GetName()] = namespace
	}
	var failures []error
	request := &pb.SetNamespacesRequest{}
	for _, name := range names {
		namespace := &pb.Namespace{Name: name, Labels: present[name].GetLabels(), Quota: present[name].GetQuota()}
		if edit(namespace); present[name] == nil && len(namespace.Labels)+len(namespace.Quota) == 0 {
			failures = append(failures, noSuchNamespace(name))
		} else {
			request.Namespaces = append(request.Namespaces, namespace)
		}
	}
	response, err := a.client.Clusters.SetNamespaces(ctx, request)
	for i, result := range response.GetResults() {
		failures = append(failures, a.sayWritten("namespace "+request.Namespaces[i].GetName(), done, result))
	}
	return cmp.Or(err, errors.Join(failures...))
}

// edited returns a copy of the entries, with some removed and then some set.
func edited(entries, set map[string]string, remove []string) map[string]string {
	whole := map[string]string{}
	maps.Copy(whole, entries)
	for _, key := range remove {
		delete(whole, key)
	}
	maps.Copy(whole, set)
	return whole
}
