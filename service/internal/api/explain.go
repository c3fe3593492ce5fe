package api

import (
	"context"
	"strconv"

	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/engine"
	"github.com/berth-scheduler/berth/service/internal/token"
)

// These leave room for verdicts when every node has a taint of its own, or one has a host of tiny pods.
const (
	maxObstacles = 500
	maxVictims   = 1000
)

func (h *placementService) ExplainPod(ctx context.Context, r *pb.ExplainPodRequest) (*pb.ExplainPodResponse, error) {
	subject, explain, err := readSubject(r)
	if err != nil {
		return nil, err
	}
	size, from, err := readPage(r, token.VerdictPage)
	if err != nil {
		return nil, err
	}
	offset := 0
	if from != "" {
		if offset, err = strconv.Atoi(from); err != nil || offset < 0 {
			return nil, badPageToken()
		}
	}
	e, err := h.clusters.engineFor(r)
	if err != nil {
		return nil, err
	}

	var explanation *model.Explanation
	var refusal *core.Error
	// It scans the whole cluster, so a batch has room for one.
	revision, err := e.Do(ctx, engine.Work{Cost: engine.MaxBatchCost, Read: func(s *core.Scheduler) { explanation, refusal = explain(s) }})
	if err != nil {
		return nil, unanswered(err)
	}
	if refusal != nil {
		return nil, refused(subject, refusal)
	}

	reply := wire.ExplanationToProto(explanation, offset, size)
	verdicts := page[pb.NodeVerdict]{objects: reply.Nodes}
	reply.Revision, reply.Nodes, reply.Obstacles = revision, nil, reply.Obstacles[:min(len(reply.Obstacles), maxObstacles)]
	if p := reply.Preemption; p != nil {
		p.Victims = p.Victims[:min(len(p.Victims), maxVictims)]
	}
	reply.Nodes = render(&verdicts, maxReplyBytes-proto.Size(reply), func(v *pb.NodeVerdict) *pb.NodeVerdict { return v })
	if next := offset + len(reply.Nodes); next < len(explanation.Verdicts) {
		reply.NextPageToken = token.Encode(token.VerdictPage, []byte(strconv.Itoa(next)))
	}
	return reply, nil
}

type explainer func(*core.Scheduler) (*model.Explanation, *core.Error)

// readSubject returns the field that holds what is to be judged, and the way to judge it.
func readSubject(r *pb.ExplainPodRequest) (field string, explain explainer, err error) {
	switch subject := r.GetSubject().(type) {
	case *pb.ExplainPodRequest_Pod:
		ref, refusal := wire.PodRefFromProto(subject.Pod)
		if refusal != nil {
			return "", nil, refused("pod", refusal)
		}
		return "pod", func(s *core.Scheduler) (*model.Explanation, *core.Error) { return s.Explain(ref) }, nil
	case *pb.ExplainPodRequest_Spec:
		pod, refusal := wire.PodFromProto(subject.Spec, true)
		if refusal != nil {
			return "", nil, refused("spec", refusal)
		}
		return "spec", func(s *core.Scheduler) (*model.Explanation, *core.Error) { return s.ExplainNew(pod) }, nil
	case *pb.ExplainPodRequest_Group:
		key, refusal := wire.GroupRefFromProto(subject.Group)
		if refusal != nil {
			return "", nil, refused("group", refusal)
		}
		return "group", func(s *core.Scheduler) (*model.Explanation, *core.Error) { return s.ExplainGroup(key) }, nil
	}
	return "", nil, invalid("pod", "there is nothing to judge; set pod, spec or group")
}
