package apply

import (
	"context"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/view"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

const daemonSetOwner = "DaemonSet/"

// listing is the pods that a source should have. They are the files', but for those of DaemonSets,
// which the files' reader makes to suit the server's nodes as they are now.
type listing struct {
	pods []*pb.PodSpec
	// doubtful is the pods that were listed although the files may not have their DaemonSet.
	doubtful []model.Key
}

func (r Resync) list(ctx context.Context) (*listing, error) {
	inFiles := map[string]bool{}
	for _, node := range r.Bundle.Nodes {
		inFiles[node.Model.Name] = true
	}
	leaving, tainted := map[string]bool{}, map[string]bool{}
	for node, err := range r.Client.ListNodes(ctx, nil) {
		switch name := node.GetSpec().GetName(); {
		case err != nil:
			return nil, err
		case node.GetSource() == r.Source && !inFiles[name]:
			leaving[name] = true
		case len(node.GetOverrides().GetTaints()) > 0:
			tainted[name] = true
		}
	}
	l := &listing{pods: slices.DeleteFunc(Protos(r.Bundle.Pods), func(pod *pb.PodSpec) bool {
		return daemonSetOf(pod).Name != "" && pod.GetRunning() == nil && leaving[pod.GetNodeName()]
	})}
	if len(tainted) == 0 {
		return l, nil
	}
	return l, r.keepDaemons(ctx, l, tainted)
}

// keepDaemons lists the daemons of nodes that an operator has tainted. The reader gives such a node no
// new daemon, but that is no reason to remove one that it has.
func (r Resync) keepDaemons(ctx context.Context, l *listing, tainted map[string]bool) error {
	listed, daemonSets := map[model.Key]bool{}, map[model.Key]bool{}
	for _, pod := range l.pods {
		listed[view.Key(pod)], daemonSets[daemonSetOf(pod)] = true, true
	}
	for pod, err := range r.Client.ListPods(ctx, nil) {
		if err != nil {
			return err
		}
		spec, set := pod.GetSpec(), daemonSetOf(pod.GetSpec())
		if set.Name == "" || pod.GetSource() != r.Source || !tainted[spec.GetNodeName()] || listed[view.Key(spec)] || pod.GetPlacement().GetCopyOf() != "" {
			continue
		}
		if l.pods = append(l.pods, spec); !daemonSets[set] {
			l.doubtful = append(l.doubtful, view.Key(spec))
		}
	}
	return nil
}

// daemonSetOf returns the zero key for a pod that has none.
func daemonSetOf(pod *pb.PodSpec) model.Key {
	if owners := pod.GetOwners(); len(owners) > 0 && strings.HasPrefix(owners[0], daemonSetOwner) {
		return model.Key{Namespace: view.Key(pod).Namespace, Name: owners[0]}
	}
	return model.Key{}
}
