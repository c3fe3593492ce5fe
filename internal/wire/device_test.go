package wire_test

import (
	"strings"
	"testing"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func TestTheSearchForDevicesIsBounded(t *testing.T) {
	const twoWays = `devices {alternatives {}} `
	for _, c := range []struct{ devices, field, cause string }{
		{devices: strings.Repeat(twoWays, 6)},
		{strings.Repeat(twoWays, 7), "devices[6].alternatives", "make 128 ways"},
		{devices: `devices {same_attributes: ["link", "numa"]} devices {kind: "nic" same_attributes: "numa"} devices {}`},
		{devices: `devices {same_attributes: "link"} devices {kind: "nic" same_attributes: "switch"}`},
		{devices: `devices {same_attributes: "link" alternatives {same_attributes: "numa"}}`},
		{`devices {same_attributes: "link"} devices {same_attributes: "numa"}`, "devices[1].same_attributes", "cross those of devices[0]"},
		{
			`devices {same_attributes: ["link", "numa"]} devices {alternatives {kind: "nic" same_attributes: ["numa", "switch"]}}`,
			"devices[1].alternatives[0].same_attributes", "cross those of devices[0]",
		},
	} {
		if _, err := readPod(parse[*pb.PodSpec](t, `name: "p" `+c.devices)); c.field != "" {
			wantRefusal(t, err, c.field, c.cause)
		} else if err != nil {
			t.Errorf("%s: %v", c.devices, err)
		}
	}
}
