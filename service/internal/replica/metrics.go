package replica

import (
	"net"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
)

type counts struct{ sent, received, leadershipChanges atomic.Int64 }

var (
	membersMetric = prometheus.NewDesc("berth_replica_members",
		"Replicas that hold a lease, as far as this one knows.", nil, nil)
	changesMetric = prometheus.NewDesc("berth_replica_leadership_changes_total",
		"Times that this replica began or ceased to lead a cluster.", nil, nil)
	bytesMetric = prometheus.NewDesc("berth_replica_peer_bytes_total",
		"Bytes exchanged with other replicas, as on the wire.", []string{"direction"}, nil)
)

// Collector returns the replica's metrics.
func (r *Replica) Collector() prometheus.Collector {
	return prometheus.CollectorFunc(func(metrics chan<- prometheus.Metric) {
		metrics <- prometheus.MustNewConstMetric(membersMetric, prometheus.GaugeValue, float64(len(r.state.Load().members)))
		metrics <- prometheus.MustNewConstMetric(changesMetric, prometheus.CounterValue, float64(r.counts.leadershipChanges.Load()))
		metrics <- prometheus.MustNewConstMetric(bytesMetric, prometheus.CounterValue, float64(r.counts.sent.Load()), "sent")
		metrics <- prometheus.MustNewConstMetric(bytesMetric, prometheus.CounterValue, float64(r.counts.received.Load()), "received")
	})
}

type countingListener struct {
	net.Listener
	counts *counts
}

func (l countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return countingConn{conn, l.counts}, nil
}

type countingConn struct {
	net.Conn
	counts *counts
}

func (c countingConn) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	c.counts.received.Add(int64(n))
	return n, err
}

func (c countingConn) Write(data []byte) (int, error) {
	n, err := c.Conn.Write(data)
	c.counts.sent.Add(int64(n))
	return n, err
}
