package auth

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core/model"
)

const defaultNamespace = "default"

var (
	errAdopts      = errors.New("a submitter may not adopt a pod; leave out running")
	errBlames      = errors.New("a submitter may not blame a node; give another cause than NODE_FAULT")
	errSelects     = errors.New("a submitter's affinity may not select namespaces by label; list them in namespaces")
	errUnevictable = errors.New("a submitter may not set do_not_evict, which would outrank every priority; use a budget")
	errRefuses     = errors.New("a submitter may not refuse an eviction; stop the pod, and report that")
)

// submitsOwnPods keeps the pods out of every source. They would count as removals in its resyncs, and
// enough of them would block those.
func (s *scope) submitsOwnPods(r *pb.SubmitPodsRequest) error {
	r.Source = ""
	return each("pods", r.GetPods(), s.checkPod)
}

func (s *scope) placesOwnPods(r *pb.PlacePodsRequest) error {
	r.Source = ""
	return each("items", r.GetItems(), func(item *pb.PodToPlace) error {
		return cmp.Or(s.checkPod(item.GetPod()), checkRejection(item.GetRejection()))
	})
}

// updatesOwnPods leaves it to the scheduler to check each pod's present priority, in the same step as the
// update. Enlarging or ungating a pod that is above the ceiling would preempt above it.
func (s *scope) updatesOwnPods(r *pb.UpdatePodsRequest) error {
	return each("updates", r.GetUpdates(), func(update *pb.PodUpdate) error {
		namespace := update.GetPod().GetNamespace()
		if err := cmp.Or(s.checkNamespace(namespace), unless(!update.GetDoNotEvict(), errUnevictable)); err != nil {
			return err
		}
		if ceiling := s.ceiling(namespace); update.MaxPriority == nil || update.GetMaxPriority() > ceiling {
			update.MaxPriority = &ceiling
		}
		if update.Priority != nil {
			return s.checkPriority(namespace, update.GetPriority())
		}
		return nil
	})
}

func (s *scope) reportsOwnPods(r *pb.ReportPodsRequest) error {
	return each("reports", r.GetReports(), func(report *pb.PodReport) error {
		return cmp.Or(s.checkNamespace(report.GetPod().GetNamespace()), checkRejection(report.GetRejection()),
			unless(report.GetOutcome() != pb.Outcome_OUTCOME_REFUSED, errRefuses))
	})
}

func (s *scope) releasesOwnPods(r *pb.ReleasePodsRequest) error {
	return each("releases", r.GetReleases(), func(release *pb.PodRelease) error { return s.checkNamespace(release.GetPod().GetNamespace()) })
}

func (s *scope) releasesOwnOwners(r *pb.ReleaseOwnersRequest) error {
	return each("owners", r.GetOwners(), ownedBy[*pb.OwnerRef](s))
}

func (s *scope) setsOwnBudgets(r *pb.SetBudgetsRequest) error {
	return each("budgets", r.GetBudgets(), ownedBy[*pb.BudgetSpec](s))
}

func (s *scope) removesOwnBudgets(r *pb.RemoveBudgetsRequest) error {
	return each("budgets", r.GetBudgets(), ownedBy[*pb.BudgetRef](s))
}

func (s *scope) listsOwnNamespace(r interface{ GetNamespace() string }) error {
	return s.checkFilter(r.GetNamespace())
}

func (s *scope) getsOwnPod(r *pb.GetPodRequest) error {
	return s.checkNamespace(r.GetPod().GetNamespace())
}

type filtered interface{ GetFilter() *pb.PodFilter }

func (s *scope) picksOwnNamespace(r filtered) error {
	return s.checkFilter(r.GetFilter().GetNamespace())
}

// explainsOwnPod lets a submitter try out only what it could submit, or it could probe for other pods.
func (s *scope) explainsOwnPod(r *pb.ExplainPodRequest) error {
	if spec := r.GetSpec(); spec != nil {
		return s.checkPod(spec)
	}
	if group := r.GetGroup(); group != nil {
		return s.checkNamespace(group.GetNamespace())
	}
	return s.checkNamespace(r.GetPod().GetNamespace())
}

// hideNodesAndVictims leaves the counts and obstacles that a pending pod's reason has too.
func hideNodesAndVictims(s *scope, reply any, err error) error {
	if err != nil {
		return err
	}
	e := reply.(*pb.ExplainPodResponse)
	// What comes before the count is why the pod waits all the same. What comes after names nodes. A
	// summary without it is a pending reason alone, such as a group's.
	count := fmt.Sprintf("%d of %d nodes fit", e.GetFeasibleNodes(), e.GetTotalNodes())
	if before, _, counted := strings.Cut(e.GetSummary(), count); counted && e.GetFeasibleNodes() > 0 {
		e.Summary = before + count
	}
	e.ChosenNode, e.Nodes, e.NextPageToken = "", nil, ""
	if p := e.GetPreemption(); p != nil {
		p.Node, p.Victims = "", slices.DeleteFunc(p.Victims, func(victim *pb.PodRef) bool { return !s.owns(victim.GetNamespace()) })
	}
	return nil
}

func (s *scope) checkPod(pod *pb.PodSpec) error {
	namespace := pod.GetNamespace()
	if err := s.checkNamespace(namespace); err != nil {
		return err
	}
	return cmp.Or(
		s.checkPriority(namespace, pod.GetPriority()),
		s.checkQueue(namespace, cmp.Or(pod.GetQueue(), model.DefaultQueue)),
		unless(pod.GetRunning() == nil, errAdopts),
		unless(!pod.GetDoNotEvict(), errUnevictable),
		s.checkAffinity(pod.GetPodAffinity()),
		s.checkAffinity(pod.GetPodAntiAffinity()),
		each("volumes", pod.GetVolumes(), func(volume *pb.Volume) error { return s.checkVolume(namespace, volume.GetId()) }),
	)
}

// checkAffinity keeps terms at home. One that named another namespace would find its pods, and keep
// them off nodes.
func (s *scope) checkAffinity(affinity *pb.PodAffinity) error {
	check := func(term *pb.PodAffinityTerm) error {
		return cmp.Or(unless(term.GetNamespaceSelector() == nil, errSelects), each("affinity's namespaces", term.GetNamespaces(), s.checkNamespace))
	}
	return cmp.Or(each("required", affinity.GetRequired(), check),
		each("preferred", affinity.GetPreferred(), func(wish *pb.PreferredPodTerm) error { return check(wish.GetTerm()) }))
}

// checkVolume is needed because volumes belong to no namespace.
func (s *scope) checkVolume(namespace, id string) error {
	for _, g := range s.grants {
		if g.hasNamespace(namespace) && matchesAny(g.volumes, id) {
			return nil
		}
	}
	return fmt.Errorf("the volume %.64q is not among its own; have it added to its role's volumes", id)
}

// checkQueue is needed because a pod spends its queue's guarantee and share.
func (s *scope) checkQueue(namespace, queue string) error {
	for _, g := range s.grants {
		if g.hasNamespace(namespace) && matchesAny(g.queues, queue) {
			return nil
		}
	}
	return fmt.Errorf("the queue %.64q is not among its own; name one that is, or have it added to its role's queues", queue)
}

func (s *scope) mayUseQueue(queue string) bool {
	return slices.ContainsFunc(s.grants, func(g *grant) bool { return matchesAny(g.queues, queue) })
}

func (s *scope) ceiling(namespace string) int32 {
	ceiling := int32(math.MinInt32)
	for _, g := range s.grants {
		if g.hasNamespace(namespace) {
			ceiling = max(ceiling, g.maxPriority)
		}
	}
	return ceiling
}

func (s *scope) checkPriority(namespace string, priority int32) error {
	if ceiling := s.ceiling(namespace); priority > ceiling {
		return fmt.Errorf("the priority %d is above its ceiling; give %d or less", priority, ceiling)
	}
	return nil
}

func checkRejection(rejection *pb.Rejection) error {
	return unless(rejection.GetCause() != pb.RejectionCause_REJECTION_CAUSE_NODE_FAULT, errBlames)
}

// checkFilter is for where no namespace means all of them.
func (s *scope) checkFilter(namespace string) error {
	if namespace == "" {
		return fmt.Errorf("a submitter may not look into all namespaces; name one of its own, such as %s", s.grants[0].namespaces[0])
	}
	return s.checkNamespace(namespace)
}

// checkNamespace is for where no namespace means the default one.
func (s *scope) checkNamespace(namespace string) error {
	if !s.owns(namespace) {
		return fmt.Errorf("the namespace %.64q is not its own; use one that is, such as %s", cmp.Or(namespace, defaultNamespace), s.grants[0].namespaces[0])
	}
	return nil
}

func ownedBy[Item interface{ GetNamespace() string }](s *scope) func(Item) error {
	return func(item Item) error { return s.checkNamespace(item.GetNamespace()) }
}

func (s *scope) owns(namespace string) bool {
	return slices.ContainsFunc(s.grants, func(g *grant) bool { return g.hasNamespace(namespace) })
}

func (g *grant) hasNamespace(namespace string) bool {
	return slices.Contains(g.namespaces, cmp.Or(namespace, defaultNamespace))
}

func unless(allowed bool, refusal error) error {
	if allowed {
		return nil
	}
	return refusal
}
