package wire

import (
	"cmp"
	"fmt"

	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// objectBytes is about what a node or a pod takes in memory, beyond its strings and list entries.
const objectBytes = 1 << 10

// ListingBuilder converts a listing, chunk by chunk.
type ListingBuilder struct {
	Listing core.Listing
	nodes   map[string]int // the place of each name in Listing.Nodes or Listing.OnNodes
	bytes   int64
}

// Bytes returns about how much memory the listing takes so far.
func (b *ListingBuilder) Bytes() int64 { return b.bytes }

// ResyncFromProto begins the listing of a source's objects.
func ResyncFromProto(options *pb.ResyncOptions, source string) (*ListingBuilder, *core.Error) {
	b, err := read(options, readResyncOptions)
	if err == nil {
		b.Listing.Source = source
	}
	return b, err
}

// NodesResyncFromProto begins the listing of the pods on some nodes. The pods are yet to be added.
func NodesResyncFromProto(request *pb.ResyncNodesRequest) (*ListingBuilder, *core.Error) {
	return read(request, func(r *reader, request *pb.ResyncNodesRequest) *ListingBuilder {
		if len(request.GetNodes()) == 0 {
			r.fail("nodes", "is empty; name the nodes whose pods are listed")
		}
		nodes, source := list(r, "nodes", request.GetNodes(), MaxBatchItems, readName), r.optionalName("source", request.GetSource())
		b := nested(r, "options", request.GetOptions(), readResyncOptions)
		if r.err != nil {
			return nil
		}
		b.Listing.OnNodes, b.Listing.Source = nodes, source
		for i, name := range nodes {
			b.nodes[name] = i
		}
		return b
	})
}

func readResyncOptions(r *reader, options *pb.ResyncOptions) *ListingBuilder {
	if options.GetSinceRevision() <= 0 {
		r.fail("since_revision", "is %d; give a revision that was received before the listing was taken", options.GetSinceRevision())
	}
	return &ListingBuilder{nodes: map[string]int{}, Listing: core.Listing{
		Since: options.GetSinceRevision(), DryRun: options.GetDryRun(), Force: options.GetForce(), IgnorePlacements: options.GetIgnorePlacements(),
	}}
}

// Add converts a chunk. A fault names its object, and counts its place from the start of the listing.
// After one the listing is of no use.
func (b *ListingBuilder) Add(chunk *pb.Listing) *core.Error {
	for _, node := range chunk.GetNodes() {
		if err := b.addNode(node); err != nil {
			return ofObject(err, index("nodes", len(b.Listing.Nodes)), "node", node.GetName())
		}
	}
	for _, pod := range chunk.GetPods() {
		if err := b.addPod(pod); err != nil {
			return ofObject(err, index("pods", len(b.Listing.Pods)), "pod", cmp.Or(pod.GetNamespace(), model.DefaultNamespace)+"/"+pod.GetName())
		}
	}
	return nil
}

func (b *ListingBuilder) addNode(node *pb.NodeSpec) *core.Error {
	var r reader
	spec := readNodeSpec(&r, node)
	if r.err != nil {
		return r.err
	}
	b.bytes += int64(objectBytes + r.bytes)
	if first, repeated := b.nodes[spec.Name]; repeated {
		return &core.Error{Reason: core.InvalidField, Field: "name", Message: "is also that of " + index("nodes", first) + "; list each node once"}
	}
	b.nodes[spec.Name] = len(b.Listing.Nodes)
	b.Listing.Nodes = append(b.Listing.Nodes, spec)
	return nil
}

func (b *ListingBuilder) addPod(spec *pb.PodSpec) *core.Error {
	var r reader
	pod := readPod(&r, spec)
	if r.err != nil {
		return r.err
	}
	setDefaults(pod, spec, true)
	b.bytes += int64(objectBytes + r.bytes)
	if _, named := b.nodes[pod.Node]; b.Listing.OnNodes != nil && !named {
		return &core.Error{Reason: core.InvalidField, Field: "running.node", Message: fmt.Sprintf(
			"is %q, which is not among the request's nodes; list only the pods that run on those", pod.Node)}
	}
	b.Listing.Pods = append(b.Listing.Pods, pod)
	return nil
}

// ofObject places a fault in a listing. The name may be what is at fault, and so of any length.
func ofObject(err *core.Error, field, kind, name string) *core.Error {
	return &core.Error{Reason: err.Reason, Field: join(field, err.Field), Message: fmt.Sprintf("%s (in %s %.*q)", err.Message, kind, 2*MaxNameBytes+1, name)}
}

var driftKinds = map[core.DriftKind]pb.DriftKind{
	core.Missing:   pb.DriftKind_DRIFT_KIND_MISSING,
	core.Redundant: pb.DriftKind_DRIFT_KIND_REDUNDANT,
	core.Different: pb.DriftKind_DRIFT_KIND_DIFFERENT,
	core.Stray:     pb.DriftKind_DRIFT_KIND_STRAY,
}

// DriftReportToProto returns a resync's result, with as much of the drift as fits in maxBytes.
func DriftReportToProto(report *core.DriftReport, maxBytes int) *pb.ResyncResult {
	result := &pb.ResyncResult{
		Error:   ErrorToProto(report.Err),
		Missing: int32(report.Missing), Redundant: int32(report.Redundant), Different: int32(report.Different),
		Strays: int32(report.Strays), Unchanged: int32(report.Unchanged), Skipped: int32(report.Skipped),
	}
	bytes := proto.Size(result)
	for _, found := range report.Drift {
		drift := &pb.Drift{Kind: driftKinds[found.Kind], Message: found.Message, Kept: found.Kept}
		if found.Namespace == "" {
			drift.Object = &pb.Drift_Node{Node: &pb.NodeRef{Name: found.Name, Uid: found.UID}}
		} else {
			drift.Object = &pb.Drift_Pod{Pod: &pb.PodRef{Namespace: found.Namespace, Name: found.Name, Uid: found.UID}}
		}
		if bytes += proto.Size(drift) + framingBytes; bytes > maxBytes {
			break
		}
		result.Drift = append(result.Drift, drift)
	}
	return result
}
