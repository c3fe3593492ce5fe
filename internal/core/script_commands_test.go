package core_test

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// Each family of commands reports whether the verb was one of its own.

func (s *story) clusterCommand(verb string, args scriptArgs) bool {
	switch verb {
	case "new":
	case "advance":
		s.pass(s.duration(args[0].Key))
	case "restart":
		down := "0s"
		s.read(args, scriptOptions{"down": s.text(&down)})
		s.restart(s.duration(down))
	case "set":
		s.tellError("settings", s.UpdateSettings(s.settingsUpdate(args)))
	case "plan":
		var force bool
		var refs []core.NodeRef
		s.read(args[1:], scriptOptions{"force": s.flag(&force)})
		for _, name := range s.names(args[0].Key) {
			refs = append(refs, core.NodeRef{Name: name})
		}
		for i, plan := range s.PlanDrains(refs, force) {
			s.tellPlan(refs[i].Name, plan)
		}
	case "listing":
		s.listing = scriptListing{since: s.Revision()}
		s.read(args, scriptOptions{"source": s.text(&s.listing.source), "nodes": s.list(&s.listing.onNodes)})
	case "resync":
		s.resync(args)
	case "counts":
		s.tell("counts", "%+v", s.Counts())
	case "revision":
		s.tell("revision", "%d", s.Revision())
	default:
		return false
	}
	return true
}

// A scriptListing makes its objects anew for each resync, which takes them over.
type scriptListing struct {
	source  string
	onNodes []string
	since   int64
	nodes   []func() *model.NodeSpec
	pods    []func() *model.Pod
}

func (s *story) resync(args scriptArgs) {
	l := &core.Listing{Source: s.listing.source, OnNodes: s.listing.onNodes, Since: s.listing.since}
	s.read(args, scriptOptions{
		"dry-run": s.flag(&l.DryRun), "force": s.flag(&l.Force), "ignore-placements": s.flag(&l.IgnorePlacements),
		"afresh": func([]string) { l.Since = s.Revision() },
	})
	for _, node := range s.listing.nodes {
		l.Nodes = append(l.Nodes, node())
	}
	for _, pod := range s.listing.pods {
		l.Pods = append(l.Pods, pod())
	}
	s.tellDrift(s.Resync(l))
}

var scriptOutcomes = map[string]core.Outcome{
	"started": core.Started, "rejected": core.Rejected, "stopped": core.Stopped, "refused": core.Refused, "resized": core.Resized,
}

func (s *story) podCommand(verb, name string, args scriptArgs) bool {
	ref := core.PodRef{Key: s.key(name)}
	switch verb {
	case "submit":
		result := s.Submit(s.pod(name, args, nil))
		s.given[ref.Key] = result.Created && result.Object.State == model.Running
		s.tellResult(name, result.Changed, result.Err)
	case "place":
		var request core.PlaceRequest
		request.Pod = s.pod(name, args, scriptOptions{
			"wait":   func(v []string) { request.Wait = s.duration(v[0]) },
			"reject": func(v []string) { request.Reject.Assignment = s.assignments[ref.Key][s.number(v[0])-1] },
		})
		request.Pod.Requeue, request.Pod.Spec.NeverPreempts = false, true
		result := s.Place(request)
		s.tellResult(name, result.Changed, result.Err)
	case "move":
		m := core.PodMove{PodRef: ref}
		if p := s.Pod(ref.Key); p != nil {
			m.Assignment = p.Assignment
		}
		s.read(args, scriptOptions{"to": s.text(&m.Destination)})
		result := s.MovePod(m)
		s.tellResult(name, result.Changed, result.Err)
	case "withdraw":
		result := s.Withdraw(ref)
		s.tellResult(name, result.Changed, result.Err)
	case "update":
		result := s.UpdatePod(s.podUpdate(ref, args))
		s.tellResult(name, result.Changed, result.Err)
	case "release":
		s.read(args, scriptOptions{"uid": s.text(&ref.UID)})
		result := s.Release(ref)
		s.tellResult(name, result.Changed, result.Err)
	case "release-owner":
		s.tellResult(name, s.ReleaseOwner(ref.Key) > 0, nil)
	case "started", "rejected", "stopped", "refused", "resized":
		result := s.Report(s.report(ref, scriptOutcomes[verb], args))
		s.tellResult(name, result.Changed, result.Err)
	case "list-pod":
		s.listing.pods = append(s.listing.pods, func() *model.Pod {
			var assignment int64
			listed := s.pod(name, args, scriptOptions{"assignment": func(v []string) { assignment = s.assignments[ref.Key][s.number(v[0])-1] }})
			listed.Assignment = assignment
			return listed
		})
	case "why":
		s.tell(name, "pending: %s", s.WhyPending(ref.Key).Reason)
	case "show":
		s.tell(name, "%s", s.describePod(s.Pod(ref.Key)))
	case "explain":
		s.tellExplanation(ref)
	default:
		return false
	}
	return true
}

// report answers the latest that was asked of a pod, unless the script says otherwise.
func (s *story) report(ref core.PodRef, outcome core.Outcome, args scriptArgs) core.Report {
	report, had := core.Report{PodRef: ref, Outcome: outcome}, s.assignments[ref.Key]
	if len(had) > 0 {
		report.Assignment = had[len(had)-1]
	}
	if p := s.Pod(ref.Key); p != nil {
		report.Eviction, report.Resize = cmp.Or(p.Eviction, &model.Eviction{}).ID, cmp.Or(p.Resize, &model.Resize{}).ID
	}
	blame := func(cause model.RejectionCause) func([]string) {
		return func(v []string) { report.Cause, report.Message = cause, strings.Join(v, ", ") }
	}
	s.read(args, scriptOptions{
		"uid":        s.text(&report.UID),
		"assignment": func(v []string) { report.Assignment = had[s.number(v[0])-1] },
		"earlier":    func([]string) { report.Eviction, report.Resize = report.Eviction-1, report.Resize-1 },
		"not-ready":  s.flag(&report.NotReady),
		"node-fault": blame(model.NodeFault),
		"pod-fault":  blame(model.PodFault),
	})
	return report
}

func (s *story) podUpdate(ref core.PodRef, args scriptArgs) core.PodUpdate {
	update := core.PodUpdate{PodRef: ref}
	s.read(args, s.labelOptions(&update.SetLabels), s.resourceOptions(&update.SetRequests), scriptOptions{
		"priority":     func(v []string) { update.Priority = new(s.number(v[0])) },
		"do-not-evict": func(v []string) { update.DoNotEvict = new(v[0] == "true") },
		"gate":         s.list(&update.AddGates),
		"ungate":       s.list(&update.RemoveGates),
	})
	return update
}

func (s *story) nodeCommand(verb, name string, args scriptArgs) bool {
	update := core.NodeUpdate{NodeRef: core.NodeRef{Name: name}}
	var result core.Result[model.Node]
	switch verb {
	case "node":
		spec := s.node(name, args)
		if result = s.RegisterNode(spec); result.Err == nil {
			if delete(s.agents, name); spec.Heartbeats {
				s.agents[name] = core.Heartbeat{NodeRef: update.NodeRef}
			}
		}
	case "remove-node":
		delete(s.agents, name)
		result = s.RemoveNode(update.NodeRef)
	case "cordon", "uncordon":
		s.read(args, scriptOptions{"version": func(v []string) { update.ExpectedVersion = int64(s.number(v[0])) }})
		update.Cordoned = new(verb == "cordon")
		result = s.UpdateNode(update)
	case "label":
		s.read(args, s.labelOptions(&update.SetLabels))
		result = s.UpdateNode(update)
	case "taint":
		update.SetTaints = []model.Taint{s.taint(args[0].Key)}
		result = s.UpdateNode(update)
	case "untaint":
		update.RemoveTaints = []model.Taint{s.taint(args[0].Key)}
		result = s.UpdateNode(update)
	case "drain":
		var force bool
		s.read(args, scriptOptions{"force": s.flag(&force)})
		result = s.Drain(update.NodeRef, force)
	default:
		return s.agentCommand(verb, name, args)
	}
	s.tellResult(name, result.Changed, result.Err)
	return true
}

func (s *story) agentCommand(verb, name string, args scriptArgs) bool {
	switch verb {
	case "heartbeat":
		beat := s.heartbeat(name, args)
		result := s.Heartbeat(beat)
		if s.tellError(name, result.Err); result.Err == nil {
			s.agents[name] = beat
		}
		var names []string
		for _, ref := range result.Evicting {
			names = append(names, s.name(ref.Key))
		}
		if names != nil {
			s.tell(name, "is told to stop %s", strings.Join(names, ", "))
		}
	case "mute":
		delete(s.agents, name)
	case "list-node":
		s.listing.nodes = append(s.listing.nodes, func() *model.NodeSpec { return s.node(name, args) })
	case "usage":
		s.tellUsage(name)
	default:
		return false
	}
	return true
}

func (s *story) heartbeat(name string, args scriptArgs) core.Heartbeat {
	beat := core.Heartbeat{NodeRef: core.NodeRef{Name: name}}
	pressure := func(kind model.PressureKind) func([]string) {
		return func(v []string) {
			p := core.Pressure{Kind: kind}
			for _, use := range s.labels(v) {
				if amount := s.amount(model.Memory, use.Value); use.Key == "excess" {
					p.Excess = amount
				} else {
					p.Usage = append(p.Usage, core.PodUsage{PodRef: core.PodRef{Key: s.key(use.Key)}, Amount: amount})
				}
			}
			beat.Pressures = append(beat.Pressures, p)
		}
	}
	s.read(args, scriptOptions{
		"numbers": s.numbers(&beat.Numbers),
		"memory":  pressure(model.MemoryPressure), "disk": pressure(model.DiskPressure), "pid": pressure(model.PIDPressure),
	})
	return beat
}

func (s *story) policyCommand(verb, name string, args scriptArgs) bool {
	switch verb {
	case "namespace":
		ns := &model.Namespace{Name: name}
		s.read(args, s.labelOptions(&ns.Labels), scriptOptions{"quota": s.amounts(&ns.Quota)})
		s.tellError(name, s.SetNamespace(ns).Err)
	case "remove-namespace":
		s.tellError(name, s.RemoveNamespace(name).Err)
	case "budget":
		s.tellError(name, s.SetBudget(s.budget(name, args)).Err)
	case "remove-budget":
		s.tellError(name, s.RemoveBudget(s.key(name)).Err)
	case "show-budget":
		status := s.BudgetStatus(s.key(name))
		s.tell(name, "has %d available, needs %d, allows %d", status.Available, status.Required, status.Allowed())
	case "profile":
		s.tellError(name, s.SetProfile(s.profile(name, args)).Err)
	case "remove-profile":
		s.tellError(name, s.RemoveProfile(name).Err)
	default:
		return s.queueCommand(verb, name, args)
	}
	return true
}

func (s *story) budget(name string, args scriptArgs) *model.Budget {
	b := &model.Budget{Key: s.key(name), Selector: &model.Selector{}}
	limit := func(capsUnavailable bool) func([]string) {
		return func(v []string) {
			number, percent := strings.CutSuffix(v[0], "%")
			b.Limit, b.Percent, b.CapsUnavailable = s.number(number), percent, capsUnavailable
		}
	}
	s.read(args, s.labelOptions(&b.Selector.Labels), scriptOptions{
		"min-available": limit(false), "max-unavailable": limit(true),
		"expected": func(v []string) { b.Expected = s.number(v[0]) },
	})
	return b
}

func (s *story) profile(name string, args scriptArgs) *model.Profile {
	p := &model.Profile{Name: name, Base: model.ProfileSpread}
	s.read(args, scriptOptions{
		"base": s.text(&p.Base),
		"weights": func(v []string) {
			for _, w := range s.labels(v) {
				p.Weights = append(p.Weights, model.RuleWeight{Rule: w.Key, Weight: s.number(w.Value)})
			}
		},
		"number": func(v []string) {
			given := s.labels(v[1:]).Map()
			p.Numbers = append(p.Numbers, model.NumberWeight{
				Name: v[0], Weight: s.number(given["weight"]), Best: s.float(given["best"]), Worst: s.float(given["worst"]),
			})
		},
	})
	return p
}

func (s *story) settingsUpdate(args scriptArgs) (u core.SettingsUpdate) {
	s.read(args, scriptOptions{
		"profile":             func(v []string) { u.Profile = &v[0] },
		"auto-confirm":        func(v []string) { u.AutoConfirm = new(v[0] == "true") },
		"pause-placements":    func(v []string) { u.PausePlacements = new(v[0] == "true") },
		"pause-evictions":     func(v []string) { u.PauseEvictions = new(v[0] == "true") },
		"confirm-timeout":     func(v []string) { u.ConfirmTimeout = new(s.duration(v[0])) },
		"heartbeat-timeout":   func(v []string) { u.HeartbeatTimeout = new(s.duration(v[0])) },
		"silence-toleration":  func(v []string) { u.SilenceToleration = new(s.duration(v[0])) },
		"max-attempts":        func(v []string) { u.MaxAttempts = new(s.number(v[0])) },
		"max-unconfirmed":     func(v []string) { u.MaxUnconfirmed = new(s.number(v[0])) },
		"max-removal-percent": func(v []string) { u.MaxRemovalPercent = new(s.number(v[0])) },
		"starvation-timeout":  func(v []string) { u.StarvationTimeout = new(s.duration(v[0])) },
		"resources": func(v []string) {
			u.Resources = new(model.Resources)
			s.amounts(u.Resources)(v)
		},
		"require-sync": func(v []string) { u.RequireSync = new(slices.Clone(v)) },
		"overcommit": func(v []string) {
			u.Overcommit = new(model.Resources)
			for _, ratio := range s.labels(v) {
				*u.Overcommit = append(*u.Overcommit, model.Resource{Name: ratio.Key, Amount: int64(s.float(ratio.Value) * 1000)})
			}
		},
		"pod-ranges": func(v []string) {
			u.PodRanges = new([]model.PodRange)
			for _, text := range v {
				block, bits, _ := strings.Cut(text, " by /")
				*u.PodRanges = append(*u.PodRanges, model.PodRange{Prefix: netip.MustParsePrefix(block), NodeBits: s.number(bits)})
			}
		},
	})
	return u
}
