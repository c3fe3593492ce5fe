package behaviours

import (
	"fmt"
	"time"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func queuesOutlastRestart(s *scene) {
	client := s.clientWithNodes("n1")
	listed := func() []string {
		return each(result[[]message[*pb.Queue]](client.do("list_queues", nil)), func(q message[*pb.Queue]) string {
			spec := q.m.GetSpec()
			return fmt.Sprintf("%s/%s weight %d, guarantee %q, used %q",
				spec.GetParent(), spec.GetName(), spec.GetWeight(), spec.GetGuarantee()["cpu"], q.m.GetUsed()["cpu"])
		})
	}
	queues := []args{{"name": "ml", "parent": "org", "weight": 3, "limit": args{"cpu": "2"}}, {"name": "org", "guarantee": args{"cpu": "1"}}}
	s.crash()
	set := client.do("set_queues", args{"queues": queues})
	s.restart(nil)
	s.equal("how many changed", len(result[[]string](set)), 2)

	inQueue := func(name string) args { return args{"pod": args{"name": name, "cpu": "2", "queue": "ml"}} }
	client.do("place", inQueue("train")).succeeds()
	client.do("place", args{"pod": pod("web", "0")}).succeeds()
	s.restart(nil)
	client.do("place", inQueue("more")).fails(noNodeFits).says(s, "limit")
	s.equal("the queue's pods", result[[]string](client.do("list_pods", args{"queue": "ml"})), []string{"train"})

	if client.do("set_queues", args{"queues": []args{{"name": "new"}, {"name": "org", "parent": "ml"}}}).reply().Error == nil {
		s.Error("a cycle was accepted")
	}
	s.equal("the queues", listed()[1:], []string{`org/ml weight 3, guarantee "", used "2"`, `/org weight 1, guarantee "1", used "2"`})
	s.release("train")
	s.equal("those removed", result[[]string](client.do("remove_queues", args{"names": []string{"ml", "absent"}})), []string{"ml"})
	s.equal("the number left, with the default", len(listed()), 2)
}

func plainValuesForSharing(s *scene) {
	s.configure(&pb.ClusterSettings{Resources: &pb.ClusterResources{Amounts: map[string]string{"licence": "1"}}})
	client, until := s.connect(), time.Now().Add(time.Hour).Unix()
	client.do("register_nodes", args{"nodes": []args{{"name": "n1", "gpus": 1, "gpu_memory": "40Gi", "available_until": until}}}).accepts(1)
	s.equal("the node's end", s.node("n1").GetSpec().GetAvailableUntil().GetSeconds(), until)

	licence := args{"licence": "1"}
	items := client.do("place_all", args{"pods": []args{
		{"name": "short", "gpu_memory": "10Gi", "expected_duration": 60, "cluster_requests": licence},
		{"name": "long", "expected_duration": 7200},
		{"name": "unlicensed", "cluster_requests": licence},
	}}).gives("ok", noNodeFits, noNodeFits)
	s.equal("the share", each(items[0].Placement.m.GetDevices(), (*pb.DeviceGrant).GetShareMilli), []int32{250})
}
