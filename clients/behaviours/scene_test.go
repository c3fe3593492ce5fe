package behaviours

import (
	"maps"
	"reflect"
	"testing"
	"time"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

const (
	// patience bounds every wait. Only a failure takes that long.
	patience = 25 * time.Second
	// startPatience is for a driver's first reply, before which it may compile itself.
	startPatience = 3 * time.Minute
)

// A scene is what one behaviour works with. The library reaches the server through the proxy, whose
// address outlasts restarts. The behaviour reaches it directly, and through no library.
type scene struct {
	*testing.T
	*server
	proxy    *proxy
	driver   *driver
	began    time.Time
	patience time.Duration
}

func newScene(t *testing.T, d *driver) *scene {
	s := &scene{T: t, server: newServer(t), proxy: newProxy(t), driver: d, began: time.Now(), patience: patience}
	s.start()
	s.proxy.leadTo(s.address)
	return s
}

// crash kills the server with SIGKILL.
func (s *scene) crash() {
	s.kill()
	s.proxy.leadTo("")
}

// restart kills the server if it runs, and starts it again. The library cannot reach it until
// meanwhile, which may be nil, has returned.
func (s *scene) restart(meanwhile func()) {
	s.crash()
	s.start()
	if meanwhile != nil {
		meanwhile()
	}
	s.proxy.leadTo(s.address)
}

func (s *scene) connect(options ...args) *handle {
	s.Helper()
	return s.connectTo(s.proxy, options...)
}

func (s *scene) connectTo(p *proxy, options ...args) *handle {
	s.Helper()
	arguments := args{"addresses": []string{p.address()}}
	for _, option := range options {
		maps.Copy(arguments, option)
	}
	return call{s, "connect", s.driver.send("connect", 0, arguments)}.opened()
}

// clientWithNodes connects, and registers nodes of 4 cpus through the library.
func (s *scene) clientWithNodes(names ...string) *handle {
	s.Helper()
	client := s.connect()
	nodes := each(names, func(name string) args { return args{"name": name, "cpu": "4"} })
	client.do("register_nodes", args{"nodes": nodes}).accepts(len(names))
	return client
}

func (s *scene) awaitPods(names ...string) {
	s.Helper()
	s.eventually("the server's pods", func() any { return s.podNames() }, names)
}

func (s *scene) eventually(what string, get func() any, want any) {
	s.Helper()
	for began := time.Now(); time.Since(began) < patience; time.Sleep(20 * time.Millisecond) {
		if reflect.DeepEqual(get(), want) {
			return
		}
	}
	s.equal(what, get(), want)
}

func (s *scene) equal(what string, got, want any) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func each[From, To any](all []From, convert func(From) To) (converted []To) {
	for _, one := range all {
		converted = append(converted, convert(one))
	}
	return converted
}

func pod(name, cpu string) args { return args{"name": name, "cpu": cpu} }

func placements(all ...*pb.Placement) args {
	return args{"placements": each(all, func(p *pb.Placement) placement { return placement{p} })}
}
