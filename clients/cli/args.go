package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
)

// kind is the words for a kind of object: singular, plural and short.
type kind []string

var (
	podKind       = kind{"pod", "pods", "po"}
	nodeKind      = kind{"node", "nodes", "no"}
	namespaceKind = kind{"namespace", "namespaces", "ns"}
	budgetKind    = kind{"budget", "budgets", "pdb"}
	queueKind     = kind{"queue", "queues"}
	quotaKind     = kind{"quota", "quotas"}
	groupKind     = kind{"group", "groups"}
	profileKind   = kind{"profile", "profiles"}
	endpointKind  = kind{"endpoint", "endpoints", "ep"}
	clusterKind   = kind{"cluster", "clusters"}
)

const nodeName = "the node's name"

// aliases returns the words other than the one that a command goes by.
func (k kind) aliases(name string) []string {
	return slices.DeleteFunc(slices.Clone(k), func(word string) bool { return word == name })
}

// skip drops the kind's word before other arguments, so that "cordon node n1" means "cordon n1".
func (k kind) skip(args []string) []string {
	if len(args) > 1 && slices.Contains(k, args[0]) {
		return args[1:]
	}
	return args
}

// byKind makes cmd a verb that needs one of the kinds after it.
func byKind(cmd *cobra.Command, kinds ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(kinds...)
	var names []string
	for _, sub := range kinds {
		if !sub.Hidden {
			names = append(names, sub.Name())
		}
	}
	// Whatever flags were meant for the kind, the kind is the mistake to point out.
	cmd.FParseErrWhitelist.UnknownFlags = true
	cmd.Args = cobra.ArbitraryArgs
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return usagef("after %s comes %s, not %q", cmd.Name(), oneOf(names), args[0])
		}
		return usagef("after %s comes %s", cmd.Name(), oneOf(names))
	}
	return cmd
}

func subcommandOnly(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
		return fmt.Errorf("there is no command %q; did you mean %s?", args[0], oneOf(similar))
	}
	return fmt.Errorf("there is no command %q", args[0])
}

func noArgs(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes no arguments, but got %q", cmd.Name(), args[0])
	}
	return nil
}

func atLeastOne(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("name at least one %s", what)
		}
		return nil
	}
}

// filesOnly is for commands whose whole input is named with -f.
func filesOnly(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("each file needs its own -f, as in: -f %s", args[0])
	}
	if !cmd.Flags().Changed("file") {
		return errors.New("name a file or folder with -f")
	}
	return nil
}

// checkNames refuses what cannot be a name in the user's terms; the server would use the API's.
func checkNames(what string, names ...string) error {
	for _, name := range names {
		if refusal := wire.CheckName(what, name); refusal != nil {
			return usageError{refusal}
		}
	}
	return nil
}

// parseKey reads NAMESPACE/NAME, or a bare name in the namespace given with -n.
func parseKey(k kind, arg, namespace string) (model.Key, error) {
	key := model.Key{Namespace: cmp.Or(namespace, model.DefaultNamespace), Name: arg}
	if own, name, found := strings.Cut(arg, "/"); found {
		if namespace != "" && own != namespace {
			return key, usagef("%q is not in the namespace %q; leave out -n", arg, namespace)
		}
		key = model.Key{Namespace: cmp.Or(own, model.DefaultNamespace), Name: name}
	}
	// Names obey the same rules on every kind of object.
	if _, err := wire.PodRefFromProto(&pb.PodRef{Namespace: key.Namespace, Name: key.Name}); err != nil {
		return key, usagef("%q is not a %s's name: %w", arg, k[0], err)
	}
	return key, nil
}

func parseKeys(k kind, args []string, namespace string) ([]model.Key, error) {
	keys := make([]model.Key, len(args))
	for i, arg := range args {
		var err error
		if keys[i], err = parseKey(k, arg, namespace); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

func parsePod(arg, namespace string) (*pb.PodRef, error) {
	key, err := parseKey(podKind, arg, namespace)
	return &pb.PodRef{Namespace: key.Namespace, Name: key.Name}, err
}

func parsePods(args []string, namespace string) ([]*pb.PodRef, error) {
	refs := make([]*pb.PodRef, len(args))
	for i, arg := range args {
		var err error
		if refs[i], err = parsePod(arg, namespace); err != nil {
			return nil, err
		}
	}
	return refs, nil
}
