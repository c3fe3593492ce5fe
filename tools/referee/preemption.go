package main

import (
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/utils/ptr"
)

// fullCluster fills every node's cpu with running pods of 100 apps, five sizes and three priorities.
// Each of its pending pods has a size of its own, and outranks them all.
func (d dice) fullCluster(nodes, pending int) *cluster {
	c := &cluster{}
	epoch := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for i := range nodes {
		cores := pick(d, 16, 24, 32, 48)
		node := plainNode(i, requests(fmt.Sprint(cores), fmt.Sprintf("%dGi", 8*cores)))
		c.nodes = append(c.nodes, node)
		for left := 1000 * cores; left > 0; {
			app := d.IntN(100)
			milli := min(500*(1+app%5), left)
			p := plainPod(len(c.pods), fmt.Sprint("app-", app), requests(fmt.Sprintf("%dm", milli), fmt.Sprintf("%dMi", 4*milli)), nil)
			p.Spec.NodeName, p.Spec.Priority, p.Spec.PreemptionPolicy = node.Name, ptr.To(int32(app%3)), ptr.To(v1.PreemptNever)
			p.Status = v1.PodStatus{Phase: v1.PodRunning, StartTime: &meta.Time{Time: epoch.Add(time.Duration(d.IntN(1e6)) * time.Second)}}
			c.pods, left = append(c.pods, p), left-milli
		}
	}
	for range pending {
		p := plainPod(len(c.pods), "urgent", requests(fmt.Sprintf("%dm", 2000+d.IntN(3000)), fmt.Sprintf("%dMi", 1024+d.IntN(8192))), nil)
		p.Spec.Priority = ptr.To[int32](1000)
		c.pods = append(c.pods, p)
	}
	return c
}

// benchPreemption times kube-scheduler's choice of victims among its usual tenth of the nodes, and
// nothing else: not the attempt that fails first, nor the evictions, nor the placement.
func benchPreemption(c *cluster, seconds float64) (*throughput, error) {
	k, err := newKube(c)
	if err != nil {
		return nil, err
	}
	defer k.stop()
	if err := k.scheduler.Cache.UpdateSnapshot(klog.Background(), k.snapshot); err != nil {
		return nil, err
	}
	nodes, err := k.snapshot.NodeInfos().List()
	if err != nil {
		return nil, err
	}

	t, start := &throughput{}, time.Now()
	for ; t.Decided < len(k.pending) && time.Since(start).Seconds() < seconds; t.Decided++ {
		pod, state := k.pending[t.Decided], framework.NewCycleState()
		if _, status, _ := k.profile.RunPreFilterPlugins(k.ctx, state, pod); !status.IsSuccess() {
			return nil, status.AsError()
		}
		chosen, err := k.preempt(state, pod, nodes, min(max(len(nodes)/10, 100), len(nodes)))
		if err != nil {
			return nil, err
		}
		if chosen == nil {
			t.Unschedulable++
		}
	}
	t.Seconds = time.Since(start).Seconds()
	t.PodsPerSecond = float64(t.Decided) / t.Seconds
	return t, nil
}
