package batches

import (
	"cmp"
	"iter"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/codec"
)

// Fit reports whether one call can carry all the items.
func Fit[M proto.Message](items []M) bool {
	for batch := range Of(items) {
		return len(batch) == len(items) && bytesOf(batch) <= maxBytes
	}
	return true
}

// OfPods is Of for pods, and yields the indexes of each call's, ascending. A group's members travel with
// its first, unless they are too much for one call.
func OfPods(pods []*pb.PodSpec) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		var batch []int
		bytes := 0
		for _, party := range parties(pods) {
			for run := range Of(Pick(pods, party)) {
				size := bytesOf(run)
				if len(batch) > 0 && (len(batch)+len(run) > MaxItems || bytes+size > maxBytes) {
					if slices.Sort(batch); !yield(batch) {
						return
					}
					batch, bytes = nil, 0
				}
				batch, party, bytes = append(batch, party[:len(run)]...), party[len(run):], bytes+size
			}
		}
		if slices.Sort(batch); len(batch) > 0 {
			yield(batch)
		}
	}
}

// Pick returns the items at some indexes.
func Pick[Item any](items []Item, indexes []int) []Item {
	picked := make([]Item, len(indexes))
	for i, index := range indexes {
		picked[i] = items[index]
	}
	return picked
}

// parties returns the indexes of each group's members, and of each other pod alone.
func parties(pods []*pb.PodSpec) (all [][]int) {
	type key struct{ namespace, name string }
	groups := map[key]int{}
	for i, pod := range pods {
		if pod.GetGroup() != nil {
			group := key{cmp.Or(pod.GetNamespace(), "default"), pod.GetGroup().GetName()}
			if at, seen := groups[group]; seen {
				all[at] = append(all[at], i)
				continue
			}
			groups[group] = len(all)
		}
		all = append(all, []int{i})
	}
	return all
}

func bytesOf[M proto.Message](items []M) (bytes int) {
	for _, item := range items {
		bytes += codec.Size(item) + framingBytes
	}
	return bytes
}
