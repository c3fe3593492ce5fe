//go:build browser

package dashboard_test

import (
	"fmt"
	"testing"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func TestThePageShowsAClusterAndFollowsIt(t *testing.T) {
	s := smallSite(t, nil)
	p := openTab(t, s.url)
	p.see("#figures", "Nodes 10 all ready", "Pods placed 2", "Waiting 3")
	p.see("#resources", "cpu 13% 10 of 80 cores", "memory 1% 2 of 320 GiB", "gpu 25% 0.5 of 2", "pods 2 no limit")
	p.see("#map", "a 4 nodes · 25%", "c 3 nodes · 0%")
	p.see("#waiting", "No node fits 2", "too little cpu", "huge-1 huge-2", "Over a limit or quota 1", "build-2")
	p.see("#queues", "ci limit 2 cpu")
	p.awaitValue(`[...document.querySelectorAll("#queues tbody th")].map((th) => th.firstChild.data)`, "default,teams,ci")
	p.see("#latency", "median")
	p.seeFirstTile(0, "level-5")
	p.seeFirstTile(1, "level-0")

	p.click("#resources label:nth-child(3)")
	p.see("#legend", "No gpu")
	p.seeFirstTile(0, "level-1")
	p.click("canvas")
	p.see("#node", "a1", "cpu 8 of 8 cores", "memory 1 of 32 GiB", "gpu-0 50% train", "gpu-1 free", "train 8 cores · 1 GiB")
	p.click("#waiting button")
	p.see(".explanation", "0 of 10 nodes would take it", "NodeResourcesFit", "even if it were empty")
	p.photograph("small")

	big := node("big", "d")
	big.Allocatable["cpu"], big.Unschedulable = "128", true
	s.register(big)
	p.see("#legend", "1 cordoned")
	big.Unschedulable = false
	s.register(big)
	p.see("#figures", "Nodes 11 all ready", "Pods placed 4", "Waiting 1")
	p.resize(390, 844)
	p.fitsItsWindow()
	p.photograph("phone")
}

func TestTheKeyboardReachesEverything(t *testing.T) {
	p := openTab(t, smallSite(t, nil).url)
	p.see("#waiting", "huge-1")
	p.tabTo("#rate .plot")
	p.press("ArrowLeft", "ArrowLeft")
	p.see("#latency", "4 s ago")
	p.tabTo("#resources input")
	p.press("ArrowRight")
	p.see("#map", "a 4 nodes · 1%")

	p.tabTo("#map")
	p.see("#tip", "a1 1 of 32 GiB")
	for _, step := range [][2]string{
		{"ArrowLeft", "a1"}, {"End", "c3"}, {"ArrowUp", "b3"}, {"ArrowRight", "c1"}, {"PageUp", "b1"}, {"ArrowLeft", "a4"},
		{"ArrowDown", "b3"}, {"Home", "a1"}, {"PageDown", "b1"}, {"ArrowRight", "b2"},
	} {
		p.press(step[0])
		p.see("#tip", step[1])
	}
	p.press("Enter")
	p.see("#node", "b2", "build-1")
	p.press("Escape")
	p.awaitValue("$('#node').hidden", "true")

	p.press("/")
	p.enter("C2")
	p.see("#node", "c2 ", "No pods")
	p.see("#map", "a 0 found", "c 1 found")
	p.tabTo("#waiting button")
	p.press("Enter")
	p.see(".explanation", "0 of 10 nodes")
	// The focus outlives refreshes.
	p.eval("performance.clearResourceTimings()")
	p.awaitValue("performance.getEntriesByType('resource').length > 4", "true")
	p.awaitValue("document.activeElement.innerText", "huge-1")
}

// leastContrast is the lowest of WCAG's ratios among the pairs of colours in which text is written.
const leastContrast = `(() => {
	const light = (name) => [1, 3, 5]
		.map((at) => parseInt(getComputedStyle(document.body).getPropertyValue("--" + name).slice(at, at + 2), 16) / 255)
		.reduce((sum, c, i) => sum + [0.2126, 0.7152, 0.0722][i] * (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4), 0.05);
	const grounds = {
		text: ["page", "card", "sunken", "level-0", "level-1", "level-2", "level-3"], "on-level": ["level-4", "level-5"],
		muted: ["page", "card", "accent-wash"], warning: ["card", "warning-wash"], card: ["accent", "second", "silent"],
	};
	return Math.min(...Object.entries(grounds).flatMap(([ink, all]) => all.map((g) => Math.max(light(ink) / light(g), light(g) / light(ink)))));
})()`

func TestBothSchemesAreLegible(t *testing.T) {
	p := openTab(t, smallSite(t, nil).url)
	p.see("#figures", "Pods placed 2")
	for _, scheme := range [][2]string{{"light", "rgb(244, 245, 246)"}, {"dark", "rgb(13, 18, 21)"}} {
		p.prefer(scheme[0])
		p.awaitValue("getComputedStyle(document.body).backgroundColor", scheme[1])
		p.seeFirstTile(0, "level-5")
		p.awaitValue(leastContrast+" >= 4.5", "true")
	}
}

func TestNamesAreOnlyEverText(t *testing.T) {
	const name, turned = `"'><img><script>alert(1)<script>&amp;#node=x`, "gnp\u202e.exe"
	s := newSite(t, nil)
	n := node(name, name, &pb.Device{Id: name, Kind: name}, &pb.Device{Id: "constructor"})
	n.Labels[name], n.Allocatable["__proto__"], n.Taints = name, "1", []*pb.Taint{{Key: name, Effect: pb.TaintEffect_TAINT_EFFECT_PREFER_NO_SCHEDULE}}
	long := node(fmt.Sprintf("%0500d", 1), fmt.Sprintf("z%0500d", 1))
	s.register(n, long)
	s.setQueues(&pb.QueueSpec{Name: name}, &pb.QueueSpec{Name: long.Name})
	placed, gated := pod(name, "1", name), pod(name+"2", "1", "")
	placed.Queue, gated.Namespace, gated.Gates = name, name, []string{name}
	s.submit(placed, gated, pod(long.Name, "99", ""))

	p := openTab(t, s.url)
	p.see("#map", name)
	p.see("#resources", name, "__proto__")
	p.see("#queues", name)
	p.see("#waiting", "are removed: "+name, name+"/"+name+"2")
	p.click("canvas")
	p.see("#tip", name)
	p.see("#node", name+"="+name, name+" free", "constructor free", "__proto__ 0 of 1", name+" 1 core")
	p.fitsItsWindow()
	p.photograph("names")
	p.eval(fmt.Sprintf("location.hash = new URLSearchParams({node: %q})", turned))
	p.see("#node", `gnp\u{202e}.exe`, "No such node")
	p.eval(fmt.Sprintf("location.hash = new URLSearchParams({cluster: %q})", name))
	p.see("#obstacle", "nothing at this address", "<img><script>")
	p.awaitValue(`document.querySelectorAll("body img, body script").length`, "1") // the logo

	// Were a panel ever to try, the policy would stop it.
	p.awaitValue("(() => { try { document.body.innerHTML = '<b>' } catch (e) { return e.name } })()", "TypeError")
	p.awaitValue("faults", "violated require-trusted-types-for")
	p.eval("faults.length = 0")
}

func TestRolesDecideWhatIsShown(t *testing.T) {
	s := smallSite(t, map[string]string{
		"watcher": "{role: viewer, clusters: [default, staging]}", "tenant": "{role: submitter, clusters: [default], namespaces: [team]}",
	})
	for _, cluster := range []string{"secret", "staging"} {
		_, err := s.Clusters.CreateCluster(t.Context(), &pb.CreateClusterRequest{Cluster: cluster})
		check(t, err)
	}
	p := openTab(t, s.url)
	p.see("#sign-in", "Paste a token")
	p.enter("wrong")
	p.see("#refusal", "token")
	p.photograph("sign-in")
	p.enter("tenant")
	p.see("#obstacle", "You may not view this cluster", "viewer")
	p.awaitValue("$('#figures').textContent", "")
	p.click("#sign-out")
	p.see("#sign-in", "Paste a token")
	p.awaitValue("sessionStorage.length", "0")

	p.enter("watcher")
	p.see("#figures", "Nodes 10")
	p.awaitValue("[...$('#cluster').options].map((option) => option.value)", "default,staging")
	p.tabTo("#cluster")
	p.press("ArrowDown")
	p.see("#fleet", "No nodes yet")
	p.see("#waiting", "Nothing is waiting")
	p.photograph("empty")

	// The token outlives a reload, but is nowhere that another tab could find it.
	p.eval("window.stale = true, location.reload()")
	p.awaitValue("window.stale", "undefined")
	p.see("#fleet", "No nodes yet")
	p.awaitValue("localStorage.length + document.cookie + location.href", "0"+s.url+"#cluster=staging")
	openTab(t, s.url).see("#sign-in", "Paste a token")
}

func TestThePageRidesOutARestart(t *testing.T) {
	s := smallSite(t, nil)
	p := openTab(t, s.url)
	p.see("#figures", "Waiting 3")
	check(t, s.server.Close())
	p.see("#notice", "does not answer")
	p.see("#figures", "Waiting 3")
	s.start()
	p.see("#status", "Live")
	p.awaitValue("$('#notice').hidden", "true")
}

func TestTenThousandNodesFitOnAScreen(t *testing.T) {
	s := newSite(t, nil)
	var nodes []*pb.NodeSpec
	var pods []*pb.PodSpec
	for i := range 10_000 {
		n := node(fmt.Sprintf("node-%05d", i), fmt.Sprint("zone-", i%4))
		n.Unschedulable = i%977 == 976
		p := pod(fmt.Sprint("pod-", i), fmt.Sprint(min(8, 1+i%4+i/1700+i*i%7%3)), "")
		p.Running = &pb.Running{Node: n.Name}
		nodes, pods = append(nodes, n), append(pods, p)
	}
	s.register(nodes...)
	s.submit(pods...)

	p := openTab(t, s.url)
	p.see("#figures", "Nodes 10,000 10 closed or troubled", "Pods placed 10,000")
	p.see("#map", "zone-3 2,500 nodes")
	p.seeFirstTile(0, "level-1")
	p.awaitValue("$('#map').offsetHeight < 640 && document.querySelectorAll('*').length < 400", "true")
	p.awaitValue(`[...new Set(performance.getEntriesByType("resource").flatMap(({name}) => name.split("/v1/").slice(1)))].sort()`,
		"GetOverview,ListClusters,ListQueues")
	p.press("/")
	p.enter("node-09999")
	p.see("#node", "pod-9999")
	p.fitsItsWindow()
	p.press("/", "Escape")
	p.tabTo("#map")
	p.press("Home", "PageDown", "ArrowDown", "ArrowRight", "ArrowUp", "Enter")
	p.see("#node", "node-00005")
	p.photograph("large")
}
