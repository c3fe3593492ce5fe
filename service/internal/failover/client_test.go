//go:build etcd && unix

package failover

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

const (
	// callTime is how long a client waits for an answer.
	callTime = time.Second
	// thinkTime is the most that it rests between calls.
	thinkTime = 60 * time.Millisecond
	labelKey  = "written"
)

// A client makes one call at a time, through the generated stubs, which retry nothing.
type client struct {
	*cluster
	dice    *rand.Rand
	replica int
}

type stub[Request, Response any] = func(context.Context, Request, ...grpc.CallOption) (Response, error)

// ask makes a call, and reports whether it was answered.
func ask[Request, Response any](c *client, method stub[Request, Response], request Request) (Response, bool) {
	ctx, cancel := context.WithTimeout(c.t.Context(), callTime)
	defer cancel()
	response, err := method(ctx, request)
	_, isGetPod := any(request).(*pb.GetPodRequest)
	if err == nil || isGetPod && status.Code(err) == codes.NotFound {
		return response, true
	}
	if !isOutage(err) && c.t.Context().Err() == nil {
		c.t.Errorf("%v: %T through %s: %v", c.now(), request, replicaName(c.replica), err)
	}
	c.edit(func() { c.unanswered++ })
	return response, false
}

// write is ask, except that it sends nothing while the replica is to get no writes.
func write[Request, Response any](c *client, method stub[Request, Response], request Request) (none Response, _ bool) {
	writable := &c.replicas[c.replica].writable
	if !writable.TryRLock() {
		return none, false
	}
	defer writable.RUnlock()
	return ask(c, method, request)
}

// isOutage reports whether an error is one that a fault may cause.
func isOutage(err error) bool {
	return status.Code(err) == codes.Unavailable || status.Code(err) == codes.DeadlineExceeded
}

func (c *client) conn() *grpc.ClientConn      { return c.replicas[c.replica].conn }
func (c *client) nodes() pb.NodeServiceClient { return pb.NewNodeServiceClient(c.conn()) }
func (c *client) pods() pb.PodServiceClient   { return pb.NewPodServiceClient(c.conn()) }

func (c *client) think() { time.Sleep(time.Duration(c.dice.Int64N(int64(thinkTime)))) }

// roam moves to any replica, and reports whether the test is still running.
func (c *client) roam() bool {
	c.think()
	c.replica = c.dice.IntN(replicaCount)
	return c.t.Context().Err() == nil
}

func (c *client) read() {
	switch c.dice.IntN(4) {
	case 0:
		c.getNode(c.dice.IntN(nodeCount))
	case 1:
		c.listNodes()
	case 2:
		c.getPod(*c.latestPod.Load())
	default:
		c.listPods()
	}
}

func (c *client) getNode(node int) {
	began := c.now()
	if response, ok := ask(c, c.nodes().GetNode, &pb.GetNodeRequest{Cluster: c.name, Name: nodeName(node)}); ok {
		c.record(c.replica, began, nodeRead{node, labelOf(response.GetNode())})
	}
}

func (c *client) listNodes() bool {
	began := c.now()
	response, ok := ask(c, c.nodes().ListNodes, &pb.ListNodesRequest{Cluster: c.name})
	if ok {
		var listed nodesListed
		for _, node := range response.GetNodes() {
			listed.labels[nodeIndex(node.GetSpec().GetName())] = labelOf(node)
		}
		c.record(c.replica, began, listed)
	}
	return ok
}

func (c *client) getPod(pod string) {
	began := c.now()
	if response, ok := ask(c, c.pods().GetPod, &pb.GetPodRequest{Cluster: c.name, Pod: &pb.PodRef{Name: pod}}); ok {
		p := response.GetPod().GetPlacement()
		c.record(c.replica, began, podRead{nodeIndex(p.GetNode()), holder{pod, p.GetAssignmentId()}})
	}
}

func (c *client) listPods() bool {
	began := c.now()
	response, ok := ask(c, c.pods().ListPods, &pb.ListPodsRequest{Cluster: c.name})
	if !ok {
		return false
	}
	var listed podsListed
	for _, pod := range response.GetPods() {
		if p := pod.GetPlacement(); p.GetNode() != "" {
			slot := &listed.holders[nodeIndex(p.GetNode())]
			if *slot != (holder{}) {
				c.t.Errorf("%v: %s holds both %s and %s", c.now(), p.GetNode(), slot.pod, p.GetName())
			}
			*slot = holder{p.GetName(), p.GetAssignmentId()}
		}
	}
	c.record(c.replica, began, listed)
	return true
}

// writeLabel returns the new value, or nothing unless it was acknowledged. It expects the latest
// version that any client has heard of, so that even a replica that answers no reads gets writes.
func (c *client) writeLabel() string {
	node, value := c.dice.IntN(nodeCount), c.fresh("value")
	expected, began := c.versions[node].Load(), c.now()
	response, ok := write(c, c.nodes().UpdateNodes, &pb.UpdateNodesRequest{Cluster: c.name, Updates: []*pb.NodeUpdate{
		{Node: &pb.NodeRef{Name: nodeName(node)}, ExpectedVersion: expected, SetLabels: map[string]string{labelKey: value}},
	}})
	if !ok {
		c.edit(func() { c.openLabels[value] = openLabel{began, expected} })
		return ""
	}
	result := response.GetResults()[0]
	c.versions[node].Store(result.GetVersion())
	switch {
	case result.GetError() == nil:
		c.record(c.replica, began, labelWritten{node, expected, label{value, result.GetVersion()}})
		return value
	case result.GetError().GetReason() == pb.ErrorReason_ERROR_REASON_VERSION_MISMATCH:
		c.record(c.replica, began, labelRefused{node, expected, result.GetVersion()})
	default:
		c.t.Errorf("%v: writing a label: %v", c.now(), result.GetError())
	}
	return ""
}

// runPod places a pod and releases it. It returns the pod's name, or nothing if it got no node.
func (c *client) runPod() string {
	pod := c.fresh("pod")
	c.latestPod.Store(&pod)
	placed, retried := c.place(pod)
	if placed {
		c.think()
		c.getPod(pod)
	}
	if placed || retried { // a try that went unanswered may yet get a node
		c.release(pod)
	}
	if !placed {
		return ""
	}
	return pod
}

// place tries until it is answered, as an orchestrator would. However many tries land, the pod must be placed only once.
func (c *client) place(pod string) (placed, retried bool) {
	request := &pb.PlacePodsRequest{Cluster: c.name, Items: []*pb.PodToPlace{
		{Pod: &pb.PodSpec{Name: pod, Uid: pod, Requests: map[string]string{"cpu": "1"}}},
	}}
	first := c.now()
	for began := first; ; began, retried = c.now(), true {
		response, ok := write(c, c.pods().PlacePods, request)
		if !ok && c.roam() {
			continue
		} else if !ok {
			return false, false
		}
		switch result := response.GetResults()[0]; {
		case result.GetError() == nil:
			p := result.GetPlacement()
			c.record(c.replica, first, podPlaced{nodeIndex(p.GetNode()), holder{pod, p.GetAssignmentId()}})
			return true, retried
		case result.GetError().GetReason() == pb.ErrorReason_ERROR_REASON_NO_NODE_FITS:
			c.record(c.replica, began, podRefused{pod})
		default:
			c.t.Errorf("%v: placing %s: %v", c.now(), pod, result.GetError())
		}
		if retried {
			c.edit(func() { c.openPlaces[pod] = first })
		}
		return false, retried
	}
}

// release tries until it is answered. Repeats change nothing, so all the tries are one call.
func (c *client) release(pod string) {
	request := &pb.ReleasePodsRequest{Cluster: c.name, Releases: []*pb.PodRelease{{Pod: &pb.PodRef{Name: pod, Uid: pod}}}}
	for began, running := c.now(), true; running; running = c.roam() {
		if response, ok := write(c, c.pods().ReleasePods, request); ok {
			if refusal := response.GetResults()[0].GetError(); refusal != nil {
				c.t.Errorf("%v: releasing %s: %v", c.now(), pod, refusal)
			}
			c.record(c.replica, began, podReleased{pod})
			return
		}
	}
}

func labelOf(node *pb.Node) label {
	return label{node.GetOverrides().GetLabels()[labelKey], node.GetVersion()}
}

func nodeName(index int) string { return fmt.Sprint("node-", index) }

// nodeIndex returns -1 for the empty name.
func nodeIndex(name string) int {
	if number, ok := strings.CutPrefix(name, "node-"); ok {
		return int(number[0] - '0')
	}
	return -1
}
