package service

import (
	"regexp"
	"strings"
	"testing"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/pinned"
	"github.com/berth-scheduler/berth/service/internal/replica"
)

var (
	// The metrics of Go's runtime and of the process are their library's to change.
	ownMetric   = regexp.MustCompile(`^((?:berth|grpc_server)_\w+) (\w+)\n`)
	metricLabel = regexp.MustCompile(`(\w+)="(.*?)"`)
	// The values of other labels come from fixed lists.
	openLabel = regexp.MustCompile(`^(cluster|queue|le|grpc_\w+)$`)
)

func TestPinnedMetrics(t *testing.T) {
	r := newHTTPRig(t, tuning{}, nil)
	amounts := map[string]string{"cpu": "1"}
	r.setQueues(&pb.QueueSpec{Name: "lab", Guarantee: amounts, Limit: amounts})
	// One that has not joined needs no etcd.
	unjoined, err := replica.New(replica.Config{})
	check(t, err)
	r.server.metrics.Registerer().MustRegister(unjoined.Collector())

	var lines []string
	for family := range strings.SplitSeq(r.scrape(), "# TYPE ") {
		head := ownMetric.FindStringSubmatch(family)
		if head == nil {
			continue
		}
		name, kind := head[1], head[2]
		lines = append(lines, name+" "+kind)
		for _, label := range metricLabel.FindAllStringSubmatch(family, -1) {
			if openLabel.MatchString(label[1]) {
				label[0] = label[1]
			}
			lines = append(lines, name+"{"+label[0]+"}")
		}
	}
	pinned.Check(t, "../pinned/metrics.txt", lines)
}
