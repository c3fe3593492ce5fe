package faultsim

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
)

const (
	maxMachines = 8
	diskDriver  = "disk"
	gibibyte    = 1 << 30
)

// The fleet is the real machines, which berth only hears about.
type fleet struct {
	*world
	machines map[string]*machine
}

type machine struct {
	*model.NodeSpec
	processes []*process
	// While a machine is away the orchestrator cannot reach it, and believes that its processes still run.
	away                       bool
	brokenUntil, squeezedUntil model.Time
	// joinedAt is the revision of the first answer to its registration.
	joinedAt int64

	// admitted is set once berth has had its uid, and usurped if berth has since had another in its place.
	admitted, usurped bool
}

type process struct {
	claim
	job     *job
	machine *machine
	// assignment is zero for an orphan: a process of which berth was never told, or was told wrongly that it is gone.
	assignment int64
	// adopted is set if the assignment came after the process, and was no decision of berth's.
	adopted  bool
	notReady bool
}

func (p *process) isOrphan() bool { return p.assignment == 0 }

func newFleet(w *world) *fleet {
	f := &fleet{world: w, machines: map[string]*machine{}}
	for i := range maxMachines - 1 {
		f.install(machineName(i))
	}
	onAny := func(mean time.Duration, do func(*machine)) {
		w.disturb(mean, func() {
			if m := f.any(); m != nil {
				do(m)
			}
		})
	}
	onAny(4*time.Minute, func(m *machine) { f.takeAway(m, "machine cut off", false) })
	onAny(6*time.Minute, func(m *machine) { f.takeAway(m, "machine died", true) })
	onAny(6*time.Minute, func(m *machine) { m.brokenUntil = w.now.Add(w.upTo(3 * time.Minute)) })
	onAny(5*time.Minute, func(m *machine) { m.squeezedUntil = w.now.Add(w.upTo(time.Minute)) })
	onAny(10*time.Minute, func(m *machine) {
		w.note("machine retired", m.Name)
		delete(f.machines, m.Name)
	})
	onAny(40*time.Second, func(m *machine) {
		if p := pick(w, m.processes...); p != nil && !m.away {
			w.note("process crashed", p.pod)
			p.kill()
		}
	})
	onAny(30*time.Second, func(m *machine) {
		if p := pick(w, m.processes...); p != nil && !m.away {
			p.notReady = w.chance(30)
		}
	})
	w.disturb(4*time.Minute, func() { f.install(machineName(w.dice.IntN(maxMachines))) })
	return f
}

func machineName(i int) string { return fmt.Sprint("m", i) }

func (f *fleet) any() *machine { return pick(f.world, inOrder(f.machines)...) }

// install puts a new machine under a name. Any that had the name is gone, with its processes.
func (f *fleet) install(name string) {
	if f.machines[name] != nil {
		f.note("machine replaced", name)
	}
	spec := &model.NodeSpec{
		Name: name, UID: f.unique("machine-"), Source: source, Heartbeats: true,
		Labels:       model.Labels{{Key: model.LabelZone, Value: pick(f.world, "a", "b")}},
		Allocatable:  size(pick[int64](f.world, 4, 6, 8), pick[int64](f.world, 8, 12)),
		PortRange:    model.PortRange{First: 9000, Last: 9001},
		VolumeLimits: model.Resources{{Name: diskDriver, Amount: 2}},
	}
	for i := range pick(f.world, 0, 2) {
		spec.Devices = append(spec.Devices, model.Device{ID: fmt.Sprint("gpu-", i), Kind: model.GPU})
	}
	f.machines[name] = &machine{NodeSpec: spec}
}

func size(cores, gibibytes int64) model.Resources {
	return model.Resources{{Name: model.CPU, Amount: cores * 1000}, {Name: model.Memory, Amount: gibibytes * gibibyte}}
}

func (f *fleet) takeAway(m *machine, event string, losesProcesses bool) {
	if m.away {
		return
	}
	f.note(event, m.Name)
	m.away = true
	f.after(f.upTo(5*time.Minute), func() {
		f.note("machine returned", m.Name)
		if m.away = false; losesProcesses {
			m.processes = nil
		}
	})
}

func (f *fleet) processes() (all []*process) {
	for _, m := range inOrder(f.machines) {
		all = append(all, m.processes...)
	}
	return all
}

// claims returns what some of the processes hold. Each goes by a name of its own, since two copies of
// one pod are rivals like any others.
func (f *fleet) claims(include func(*process) bool) (held claims) {
	for _, p := range f.processes() {
		if c := p.claim; include(p) {
			c.pod = p.job.UID + " on " + c.node
			held = append(held, c)
		}
	}
	return held
}

// copyOf returns the machine's one process for a uid, or nil. The machine may be nil.
func (m *machine) copyOf(uid string) *process {
	if m != nil {
		if i := slices.IndexFunc(m.processes, func(p *process) bool { return p.job.UID == uid }); i >= 0 {
			return m.processes[i]
		}
	}
	return nil
}

// run starts a process, or gives it a new size, unless it would take what another one really has.
func (f *fleet) run(p *process, as claim) bool {
	f.auditor.checkOnMachine(p, as)
	if f.claims(func(other *process) bool { return other != p }).clash(&as, p.machine.NodeSpec) != "" {
		return false
	}
	if p.claim = as; !slices.Contains(p.machine.processes, p) {
		p.machine.processes = append(p.machine.processes, p)
	}
	return true
}

func (p *process) kill() {
	p.machine.processes = slices.DeleteFunc(p.machine.processes, func(other *process) bool { return other == p })
}
