package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

var operators = map[selection.Operator]pb.Operator{
	selection.Equals:       pb.Operator_OPERATOR_IN,
	selection.DoubleEquals: pb.Operator_OPERATOR_IN,
	selection.In:           pb.Operator_OPERATOR_IN,
	selection.NotEquals:    pb.Operator_OPERATOR_NOT_IN,
	selection.NotIn:        pb.Operator_OPERATOR_NOT_IN,
	selection.Exists:       pb.Operator_OPERATOR_EXISTS,
	selection.DoesNotExist: pb.Operator_OPERATOR_DOES_NOT_EXIST,
}

func selectorFlag(cmd *cobra.Command, selector *string) {
	cmd.Flags().StringVarP(selector, "selector", "l", "", "only those whose labels match the `SELECTOR`, such as app=web or 'tier in (a,b),!canary'")
}

// parseSelector reads kubectl's notation. It returns nil if the text asks for nothing.
func parseSelector(text string) (*pb.LabelSelector, error) {
	bad := usagef("%q is not a selector; write key=value, key!=value, 'key in (a,b)', key or '!key', with commas between", text)
	requirements, err := labels.ParseToRequirements(text)
	if err != nil || strings.ContainsRune(text, 0) { // at which that parser may stop, and drop the rest
		return nil, bad
	}
	if len(requirements) == 0 {
		return nil, nil
	}
	selector := &pb.LabelSelector{}
	for _, requirement := range requirements {
		operator, known := operators[requirement.Operator()]
		if !known {
			return nil, bad
		}
		selector.MatchExpressions = append(selector.MatchExpressions,
			&pb.Requirement{Key: requirement.Key(), Operator: operator, Values: requirement.Values().List()})
	}
	return selector, nil
}

// podFilter is the flags that pick pods.
type podFilter struct{ namespace, selector, node, owner, group, queue string }

func (a *app) podFilterFlags(cmd *cobra.Command, filter *podFilter) {
	a.namespaceFlag(cmd, &filter.namespace, "only pods in this `NAMESPACE` (default all of them)")
	selectorFlag(cmd, &filter.selector)
	cmd.Flags().StringVar(&filter.node, "node", "", "only pods on this `NODE`")
	completeFlag(cmd, "node", a.complete(a.nodeNames))
	cmd.Flags().StringVar(&filter.owner, "owner", "", "only pods that have this `OWNER`, however far above them")
	completeFlag(cmd, "owner", a.complete(a.ownerNames))
	cmd.Flags().StringVar(&filter.group, "group", "", "only members of a `GROUP` of this name")
	completeFlag(cmd, "group", a.complete(a.bareGroupNames))
	cmd.Flags().StringVar(&filter.queue, "queue", "", "only pods in this very `QUEUE`")
	completeFlag(cmd, "queue", a.complete(a.queueNames))
	// kubectl's users type it without thinking.
	cmd.Flags().BoolP("all-namespaces", "A", false, "look in every namespace, which is the default")
	cmd.Flags().Lookup("all-namespaces").Hidden = true
}

func (f podFilter) parse() (*pb.PodFilter, error) {
	selector, err := parseSelector(f.selector)
	err = cmp.Or(err, checkFlagName("--namespace", f.namespace), checkFlagName("--node", f.node), checkFlagName("--owner", f.owner),
		checkFlagName("--group", f.group), checkFlagName("--queue", f.queue))
	if namespace, name, found := strings.Cut(f.group, "/"); found {
		err = usagef("--group takes the name alone; write -n %s --group %s", namespace, name)
	}
	return &pb.PodFilter{Namespace: f.namespace, Selector: selector, Node: f.node, Owner: f.owner, Group: f.group, Queue: f.queue}, err
}

// refuseEmptyFilters keeps an unset shell variable from widening a change to every pod.
func refuseEmptyFilters(cmd *cobra.Command, _ []string) error {
	for _, name := range []string{"namespace", "selector", "node", "owner", "group", "queue"} {
		if flag := cmd.Flags().Lookup(name); flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
			return usagef("--%s is empty; give it a value, or leave it out", name)
		}
	}
	return nil
}

// narrows reports whether the filter asks for more than a namespace.
func (f podFilter) narrows() bool {
	return strings.TrimSpace(f.selector) != "" || f.node != "" || f.owner != "" || f.group != "" || f.queue != ""
}

var stateNames = []string{"pending", "assigned", "running", "evicting", "lost"}

func stateFlag(cmd *cobra.Command, states *[]string) {
	cmd.Flags().StringSliceVar(states, "state", nil, "only pods in these `STATES`: "+oneOf(stateNames))
	completeFlag(cmd, "state", cobra.FixedCompletions(stateNames, cobra.ShellCompDirectiveNoFileComp))
}

func parseStates(words []string) ([]pb.PodState, error) {
	var states []pb.PodState
	for _, word := range words {
		if !slices.Contains(stateNames, strings.ToLower(word)) {
			return nil, usagef("there is no state %q; write %s", word, oneOf(stateNames))
		}
		states = append(states, pb.PodState(pb.PodState_value["POD_STATE_"+strings.ToUpper(word)]))
	}
	return states, nil
}

// checkFlagName checks a name that may be left out.
func checkFlagName(flag, name string) error {
	if name == "" {
		return nil
	}
	return checkNames(flag, name)
}
