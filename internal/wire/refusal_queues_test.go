package wire_test

import (
	"testing"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/wire"
)

func TestBadQueues(t *testing.T) {
	refuses(t, wire.QueueFromProto, `name: "q"`, []refusal{
		{`parent: "q"`, "parent", "makes a cycle"},
		{`weight: -1`, "weight", "give from 1 to 1000000"},
		{`weight: 1000001`, "weight", "is out of range"},
		{`min_run_time {seconds: -1}`, "min_run_time", "is out of range"},
		{`limit {key: "gpu" value: "many"}`, "limit.gpu", "is not a quantity"},
		{`guarantee {key: "cpu" value: "2001m"} limit {key: "cpu" value: "2"}`, "guarantee.cpu", "2001m is more than the limit of 2"},
	})
	mustRead(t, wire.QueueFromProto, parse[*pb.QueueSpec](t, `name: "q" guarantee {key: "cpu" value: "2"} limit {key: "cpu" value: "2"}`))

	_, err := wire.QueuesFromProto([]*pb.QueueSpec{{Name: "a"}, {Name: "b"}, {Name: "a"}})
	wantRefusal(t, err, "queues[2]", "has the same name as queues[0]")
	_, err = wire.QueueNamesFromProto([]string{"a", ""})
	wantRefusal(t, err, "names[1]", "is empty")
}

func TestBadGroups(t *testing.T) {
	refuses(t, readPod, `name: "p"`, []refusal{
		{`group {min_size: 1}`, "group.name", "is empty"},
		{`group {name: "a/b" min_size: 1}`, "group.name", "has a slash"},
		{`group {name: "g"}`, "group.min_size", "0 is out of range"},
		{`group {name: "g" min_size: 16385}`, "group.min_size", "give from 1 to 16384"},
		{`group {name: "g" min_size: 1 max_size: -1}`, "group.max_size", "is out of range"},
		{`group {name: "g" min_size: 3 max_size: 2}`, "group.min_size", "3 is more than the max_size of 2"},
		{`group {name: "g" min_size: 1 preferred_topology: ["rack", "rack"]}`, "group.preferred_topology[1]", "has the same label"},
		{`group {name: "g" min_size: 1 required_topology: "zone" preferred_topology: ["rack", "zone"]}`, "group.preferred_topology[1]", "is required already"},
		{`group {name: "g" min_size: 1 on_loss: LOSS_POLICY_STOP replace_timeout {seconds: 1}}`, "group.replace_timeout", "replaces no member"},
	})
}

func TestBadRequestsForDevicesTimeAndClusterResources(t *testing.T) {
	refuses(t, readPod, `name: "p"`, []refusal{
		{`devices {memory: "0"}`, "devices[0].memory", "is zero"},
		{`devices {memory: "10GB"}`, "devices[0].memory", "write 10G or 10Gi"},
		{`devices {alternatives {} alternatives {count: 0}}`, "devices[0].alternatives[1].count", "is out of range"},
		{`devices {alternatives {alternatives {}}}`, "devices[0].alternatives[0].alternatives", "are those of an alternative"},
		{`expected_duration {seconds: -1}`, "expected_duration", "is out of range"},
		{`cluster_requests {key: "cpu" value: "1"}`, "cluster_requests.cpu", "belongs to nodes"},
	})
	refuses(t, wire.SettingsUpdateFromProto, "", []refusal{
		{`starvation_timeout {seconds: -1}`, "starvation_timeout", "is out of range"},
		{`resources {amounts {key: "gpu" value: "1"}}`, "resources.amounts.gpu", "belongs to nodes"},
	})
}
