package behaviours

import (
	"fmt"
	"slices"
	"strings"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// describe gives an update as words, such as "snapshot OTHER_LOG a b" or "c -a", where a has left.
func describe(update event) string {
	var words []string
	for _, e := range update.Events {
		word := e.m.GetPlacement().GetName()
		if e.m.GetRemoval() != pb.RemovalReason_REMOVAL_REASON_UNSPECIFIED {
			word = "-" + word
		}
		words = append(words, word)
	}
	if update.Snapshot {
		slices.Sort(words)
		words = append([]string{"snapshot", update.Reset}, words...)
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

// tells reads a watch until it has said as many words as are wanted, and returns its cursor by then.
func (h *handle) tells(want string) (cursor string) {
	h.scene.Helper()
	var words []string
	for len(words) < len(strings.Fields(want)) {
		update := h.next()
		words, cursor = append(words, strings.Fields(describe(update))...), update.Cursor
	}
	h.scene.equal("the watch", strings.Join(words, " "), want)
	return cursor
}

func watchResumes(s *scene) {
	s.submit("a")
	// The retry time does not bind a watch.
	watch := s.connect(args{"retry_time": 0}).open("watch", nil)
	watch.tells("snapshot a")
	s.submit("b")
	watch.tells("b")

	s.proxy.loseReplies()
	s.submit("lost")
	s.restart(func() {
		s.release("a")
		s.submit("missed")
	})
	watch.tells("lost -a missed")
	s.restart(nil)
	s.submit("last")
	watch.tells("last")
}

func watchDropsUnfinishedSnapshot(s *scene) {
	const messageBytes = 1 << 20
	var names []string
	for i := range 24 {
		names = append(names, fmt.Sprintf("p%02d", i))
		s.submitSpecs(&pb.PodSpec{Name: names[i], Annotations: map[string]string{"note": strings.Repeat("x", messageBytes/10)}})
	}
	s.proxy.cutAfter(messageBytes * 3 / 2)
	first := s.connect().open("watch", nil).next()
	s.equal("the first update", describe(first), "snapshot "+strings.Join(names, " "))
}

func watchTellsOfReset(s *scene) {
	s.submit("old")
	watch := s.connect().open("watch", nil)
	watch.tells("snapshot old")
	s.loseData()
	s.restart(func() { s.submit("new") })
	watch.tells("snapshot OTHER_LOG new")
	s.submit("newer")
	watch.tells("newer")
}

func watchStartsFromCursor(s *scene) {
	runOn := func(node, name string) { s.submitSpecs(&pb.PodSpec{Name: name, Running: &pb.Running{Node: node}}) }
	client := s.clientWithNodes("n1", "n2")
	runOn("n1", "a")
	runOn("n2", "elsewhere")
	watch := client.open("watch", args{"node": "n1"})
	cursor := watch.tells("snapshot a")
	watch.close()
	client.close()

	runOn("n2", "elsewhere-too")
	runOn("n1", "b")
	s.restart(func() { s.release("a") })
	s.connect().open("watch", args{"node": "n1", "cursor": cursor}).tells("b -a")
}

func refusedWatchEnds(s *scene) {
	s.connect().open("watch", args{"cursor": "nonsense"}).ends(invalid + "cursor")
	s.connect(args{"cluster": "absent"}).open("watch", nil).ends("NotFound CLUSTER_NOT_FOUND")
}

func mirrorFollows(s *scene) {
	s.submit("a", "b")
	mirror := s.connect().open("mirror", nil)
	// The mirror must hold these, and a reader who goes only by what it says has changed must too.
	told := map[string]bool{}
	holds := func(names ...string) {
		s.Helper()
		held := result[[]placement](mirror.do("mirror_wait", args{"name": names[len(names)-1], "timeout": patience.Seconds()}))
		s.equal("the mirror", slices.Sorted(slices.Values(each(held, func(p placement) string { return p.m.GetName() }))), names)
		for len(told) != len(names) || slices.ContainsFunc(names, func(name string) bool { return !told[name] }) {
			if change := mirror.next(); change.Gone {
				delete(told, change.Name)
			} else {
				told[change.Name] = true
			}
		}
	}
	holds("a", "b")
	mirror.do("mirror_wait", args{"name": "absent", "timeout": 0.1}).fails(deadlineExceeded)

	s.restart(func() {
		s.release("a")
		s.submit("c")
	})
	holds("b", "c")
	s.loseData()
	s.restart(func() { s.submit("c", "d") })
	holds("c", "d")
}

func watchFailsWithClient(s *scene) {
	client := s.connect()
	watch := client.open("watch", nil)
	watch.tells("snapshot")
	client.close()
	watch.ends("Canceled")
}
