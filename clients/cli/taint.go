package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

var taintEffects = map[string]pb.TaintEffect{
	"noschedule":       pb.TaintEffect_TAINT_EFFECT_NO_SCHEDULE,
	"prefernoschedule": pb.TaintEffect_TAINT_EFFECT_PREFER_NO_SCHEDULE,
	"noexecute":        pb.TaintEffect_TAINT_EFFECT_NO_EXECUTE,
}

func (a *app) taintCommand() *cobra.Command {
	var selector string
	cmd := &cobra.Command{
		Use:   "taint (NODE... | -l SELECTOR) (KEY[=VALUE]:EFFECT | KEY[:EFFECT]-)...",
		Short: "Add taints to nodes, or remove them",
		Long: `Add taints to nodes, or remove them. The effect is NoSchedule, PreferNoSchedule or
NoExecute. These taints stay when a node registers again. Those that a node reports
itself can only be removed by the node.`,
		Example: `  # Only pods that tolerate it may go there
  berth taint n1 dedicated=ml:NoSchedule

  # Remove that taint, or every one with its key
  berth taint n1 dedicated:NoSchedule-
  berth taint n1 dedicated-`,
		ValidArgsFunction: a.complete(a.nodeNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			names, edits := splitEdits(nodeKind.skip(args), "=:")
			change, err := parseTaints(edits)
			if err != nil {
				return err
			}
			update := nodeUpdate{names: names, selector: selector, change: change, done: "tainted", same: "unchanged"}
			if len(change.GetSetTaints()) == 0 {
				update.done = "untainted"
			}
			update.check = func(node view.Node) error { return checkTaintRemovals(node, change.GetRemoveTaints(), selector == "") }
			return a.updateNodes(cmd.Context(), update)
		},
	}
	a.serverFlags(cmd)
	selectorFlag(cmd, &selector)
	return cmd
}

// splitEdits cuts the arguments before the first that has one of the marks, or ends with a dash.
func splitEdits(args []string, marks string) (names, edits []string) {
	at := slices.IndexFunc(args, func(arg string) bool { return strings.ContainsAny(arg, marks) || strings.HasSuffix(arg, "-") })
	if at < 0 {
		return args, nil
	}
	return args[:at], args[at:]
}

func parseTaints(edits []string) (*pb.NodeUpdate, error) {
	if len(edits) == 0 {
		return nil, usagef("give a taint to add, as KEY=VALUE:EFFECT, or to remove, as KEY-")
	}
	change := &pb.NodeUpdate{}
	for _, edit := range edits {
		text, remove := strings.CutSuffix(edit, "-")
		pair, effectName, hasEffect := strings.Cut(text, ":")
		key, value, _ := strings.Cut(pair, "=")
		effect, known := taintEffects[strings.ToLower(effectName)]
		switch {
		case key == "":
			return nil, usagef("%q has no key; write KEY=VALUE:EFFECT", edit)
		case !known && (hasEffect || !remove):
			return nil, usagef("%q needs an effect; write %s:NoSchedule, :PreferNoSchedule or :NoExecute", edit, pair)
		case remove:
			change.RemoveTaints = append(change.RemoveTaints, &pb.Taint{Key: key, Effect: effect})
		default:
			change.SetTaints = append(change.SetTaints, &pb.Taint{Key: key, Value: value, Effect: effect})
		}
	}
	return change, nil
}

// checkTaintRemovals points out a taint that will still be there, or, if it must, never was.
func checkTaintRemovals(node view.Node, removals []*pb.Taint, mustExist bool) error {
	for _, removal := range removals {
		unwanted := view.Taint(removal)
		matches := func(t model.Taint) bool {
			return t.Key == unwanted.Key && (unwanted.Effect == model.AnyEffect || t.Effect == unwanted.Effect)
		}
		if at := slices.IndexFunc(node.Model.Taints, matches); at >= 0 {
			return fmt.Errorf("node %s itself reports the taint %s; register it again without that", node.Node, node.Model.Taints[at])
		}
		if mustExist && !slices.ContainsFunc(node.Model.Overrides.Taints, matches) {
			return fmt.Errorf("node %s has no taint %s; 'berth get nodes' shows taints", node.Node, strings.TrimSuffix(unwanted.String(), ":"))
		}
	}
	return nil
}
