package preempt

import "github.com/berth-scheduler/berth/internal/core/internal/cluster"

// shortage is how much must be freed on a node. A part that is negative has so much to spare.
type shortage struct{ cpu, memory, scarce, pods int64 }

// plenty is more to spare than any pods can take back, and far enough from the end of the range
// that none can free their way past it.
const plenty = -1 << 61

// shortage leaves out the limit on pods.
func (f *Finder) shortage(free *cluster.Load) shortage {
	return shortage{lack(f.need.CPU, free.CPU), lack(f.need.Memory, free.Memory), lack(f.need.Scarce, free.Scarce), 0}
}

// lack gives plenty for a need of zero, which fits even a node that is over-assigned.
func lack(need, free int64) int64 {
	if need == 0 {
		return plenty
	}
	return max(need-free, plenty)
}

// less returns what is left once a pod is taken away, and more once it is put back.
func (s shortage) less(pod *cluster.Load) shortage {
	return shortage{max(s.cpu-pod.CPU, plenty), max(s.memory-pod.Memory, plenty), max(s.scarce-pod.Scarce, plenty), s.pods - 1}
}

func (s shortage) more(pod *cluster.Load) shortage {
	return shortage{back(s.cpu, pod.CPU), back(s.memory, pod.Memory), back(s.scarce, pod.Scarce), s.pods + 1}
}

func back(short, amount int64) int64 {
	if short == plenty {
		return plenty
	}
	return short + amount
}

func (s shortage) isCovered() bool { return max(s.cpu, s.memory, s.scarce, s.pods) <= 0 }

// fewestVictims returns how many of the largest pods it takes to cover, but at least one.
func (s shortage) fewestVictims(per *cluster.PerLoad) int64 {
	portions := func(short int64, per float32) int64 { return 1 + int64(float32(max(short, 0))*per) }
	return max(s.pods, portions(s.cpu, per.CPU), portions(s.memory, per.Memory), portions(s.scarce, per.Scarce))
}
