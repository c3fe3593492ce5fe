package behaviours

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/wire"
)

func batchOfManyItems(s *scene) {
	const callItems = 5000
	bad := []int{0, callItems - 1, callItems, callItems + 99}
	var pods []args
	var good []string
	for i := range callItems + 100 {
		name := fmt.Sprintf("p%04d", i)
		if slices.Contains(bad, i) {
			pods = append(pods, pod(name, "lots"))
		} else {
			pods, good = append(pods, pod(name, "1")), append(good, name)
		}
	}

	client := s.connect()
	items := result[[]item](client.do("submit", args{"pods": pods}))
	s.equal("the number of results", len(items), len(pods))
	for i, item := range items {
		if slices.Contains(bad, i) {
			s.equal(fmt.Sprint("item ", i), item.Error.String(), invalid+"requests.cpu")
		} else {
			s.equal(fmt.Sprint("item ", i), item.Placement.m.GetName(), pods[i]["name"])
		}
	}
	if listed := result[[]string](client.do("list_pods", nil)); !slices.Equal(listed, good) {
		s.Errorf("the %d pods that were listed are not the %d that were accepted", len(listed), len(good))
	}
}

func batchOfManyBytes(s *scene) {
	// Three bytes to a character, so that a library which counts characters sends too much.
	note := strings.Repeat("✓", 40_000)
	var pods []args
	for i := range wire.MaxRequestBytes/len(note) + 1 {
		pods = append(pods, args{"name": fmt.Sprint("p", i), "annotations": args{"note": note}})
	}
	s.connect().do("submit", args{"pods": pods}).accepts(len(pods))
}
