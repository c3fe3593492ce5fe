package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	oldreflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1alpha"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/service/internal/rpc"
)

// A rule says who may make one call. An admin of every cluster may make any that has a rule.
type rule struct {
	audience audience
	roles    permits
}

type audience int

const (
	holdersOfRoles audience = iota
	anyCaller
	anyone
)

type permits map[role]permit

// A permit lets a role make a call. The zero value does so without limit.
type permit struct {
	// check says why a request, or a message of a stream, goes too far. It may narrow it instead.
	check func(s *scope, request any) error
	// censor takes out of a reply what the role may not see. It may turn the reply into an error.
	censor func(s *scope, reply any, err error) error
	// gather answers a list in place of its handler, from as many of the handler's pages as that takes.
	gather func(ctx context.Context, s *scope, request any, list grpc.UnaryHandler) (any, error)
}

// A scope is all of a caller's grants of one role in one cluster.
type scope struct {
	grants []*grant
	node   string
}

var (
	serverAdmins = rule{}
	admins       = rule{roles: permits{admin: {}}}
	writers      = admins.and(orchestrator, permit{})
	readers      = writers.and(viewer, permit{})
)

var rules = map[string]rule{
	pb.ClusterService_CreateCluster_FullMethodName:  serverAdmins,
	pb.ClusterService_DeleteCluster_FullMethodName:  serverAdmins,
	pb.ClusterService_RestoreCluster_FullMethodName: serverAdmins, // a backup brings its own limits
	pb.ClusterService_BackupCluster_FullMethodName:  admins,
	pb.ClusterService_ListClusters_FullMethodName:   {audience: anyCaller}, // see listOwnClusters
	pb.ClusterService_GetOverview_FullMethodName:    readers,
	pb.ClusterService_UpdateCluster_FullMethodName:  serverAdmins.and(admin, provided(keepsLimits)),
	pb.ClusterService_GetCluster_FullMethodName:     readers.and(submitter, permit{censor: hideContents}).and(node, permit{censor: hideContents}),

	pb.ClusterService_SetNamespaces_FullMethodName:    writers, // their labels steer other namespaces' pods
	pb.ClusterService_RemoveNamespaces_FullMethodName: writers,
	pb.ClusterService_ListNamespaces_FullMethodName:   readers.and(submitter, permit{gather: listOwnNamespaces}),
	pb.ClusterService_SetBudgets_FullMethodName:       writers.and(submitter, provided((*scope).setsOwnBudgets)),
	pb.ClusterService_RemoveBudgets_FullMethodName:    writers.and(submitter, provided((*scope).removesOwnBudgets)),
	pb.ClusterService_ListBudgets_FullMethodName:      readers.and(submitter, provided((*scope).listsOwnNamespace)),
	pb.ClusterService_SetProfiles_FullMethodName:      admins,
	pb.ClusterService_RemoveProfiles_FullMethodName:   admins,
	pb.ClusterService_ListProfiles_FullMethodName:     readers.and(submitter, permit{}),
	pb.ClusterService_SetQueues_FullMethodName:        admins,
	pb.ClusterService_RemoveQueues_FullMethodName:     admins,
	pb.ClusterService_ListQueues_FullMethodName:       readers.and(submitter, permit{gather: listOwnQueues}),

	pb.NodeService_RegisterNodes_FullMethodName: writers.and(node, provided((*scope).registersItself)),
	pb.NodeService_Heartbeat_FullMethodName:     writers.and(node, provided((*scope).beatsForItself)),
	pb.NodeService_UpdateNodes_FullMethodName:   writers,
	pb.NodeService_RemoveNodes_FullMethodName:   writers,
	pb.NodeService_DrainNodes_FullMethodName:    writers.and(viewer, provided(drainsDry)),
	pb.NodeService_GetNode_FullMethodName:       readers.and(node, provided((*scope).getsItself).hiding(hideConflicts)),
	pb.NodeService_ListNodes_FullMethodName:     readers,
	pb.NodeService_WatchNodes_FullMethodName:    readers,

	pb.PodService_SubmitPods_FullMethodName:    writers.and(submitter, provided((*scope).submitsOwnPods)),
	pb.PodService_PlacePods_FullMethodName:     writers.and(submitter, provided((*scope).placesOwnPods)),
	pb.PodService_UpdatePods_FullMethodName:    writers.and(submitter, provided((*scope).updatesOwnPods)),
	pb.PodService_MovePods_FullMethodName:      writers,
	pb.PodService_ReleaseOwners_FullMethodName: writers.and(submitter, provided((*scope).releasesOwnOwners)),
	pb.PodService_ReportPods_FullMethodName: writers.and(submitter, provided((*scope).reportsOwnPods)).
		and(node, provided((*scope).pinReports).hiding(hideOtherNodes)),
	pb.PodService_ReleasePods_FullMethodName: writers.and(submitter, provided((*scope).releasesOwnPods)).
		and(node, provided((*scope).pinReleases).hiding(hideOtherNodes)),
	pb.PodService_GetPod_FullMethodName: readers.and(submitter, provided((*scope).getsOwnPod).hiding(hideScores)).
		and(node, permit{censor: hidePodElsewhere}),

	pb.PodService_ListGroups_FullMethodName:            readers.and(submitter, provided((*scope).listsOwnNamespace)),
	pb.PodService_ListPods_FullMethodName:              podReaders,
	pb.PlacementService_WatchPlacements_FullMethodName: podReaders,
	pb.PlacementService_ListEndpoints_FullMethodName:   podReaders,
	pb.PlacementService_ExplainPod_FullMethodName:      readers.and(submitter, provided((*scope).explainsOwnPod).hiding(hideNodesAndVictims)),

	// A plan tells of every namespace's pods and of the nodes, so it is for those who may list them all.
	pb.PlanService_Simulate_FullMethodName:         readers,
	pb.PlanService_PlanRebalance_FullMethodName:    readers,
	pb.PlanService_EstimateCapacity_FullMethodName: readers,
	pb.PlanService_GetDemand_FullMethodName:        readers,

	// A resync adopts whatever it lists, in any namespace, so it is not for nodes.
	pb.SyncService_StreamState_FullMethodName: writers.and(viewer, provided(streamsDry)),
	pb.SyncService_ResyncNodes_FullMethodName: writers.and(viewer, provided(resyncsDry)),

	healthpb.Health_Check_FullMethodName:                                 {audience: anyone},
	healthpb.Health_List_FullMethodName:                                  {audience: anyone},
	healthpb.Health_Watch_FullMethodName:                                 {audience: anyone},
	reflectionpb.ServerReflection_ServerReflectionInfo_FullMethodName:    {audience: anyCaller},
	oldreflectionpb.ServerReflection_ServerReflectionInfo_FullMethodName: {audience: anyCaller},
}

var podReaders = readers.and(submitter, provided((*scope).picksOwnNamespace)).
	and(node, provided((*scope).picksOwnNode).hiding(hideOtherNodes))

func (r rule) and(another role, p permit) rule {
	wider := rule{roles: permits{another: p}}
	for held, p := range r.roles {
		wider.roles[held] = p
	}
	return wider
}

func provided[Request any](check func(*scope, Request) error) permit {
	return permit{check: func(s *scope, request any) error { return check(s, request.(Request)) }}
}

func (p permit) hiding(censor func(*scope, any, error) error) permit {
	p.censor = censor
	return p
}

// A clearance is the permit under which a call goes ahead.
type clearance struct {
	permit
	scope *scope
}

func (c clearance) censorReply(reply any, err error) error {
	if c.censor == nil {
		return err
	}
	return c.censor(c.scope, reply, err)
}

// authorize finds one role of the caller's that allows all of a request.
func (who identity) authorize(method, cluster string, request any) (clearance, error) {
	r, ruled := rules[method]
	if !ruled {
		return clearance{}, who.denied(method, cluster, errors.New("the server has no rule for this call"))
	}
	if r.audience != holdersOfRoles || who.holdsEverywhere(admin) {
		return clearance{}, nil
	}
	var excess error
	for _, held := range roles {
		p, permitted := r.roles[held]
		if !permitted {
			continue
		}
		if s := who.scope(held, cluster); s != nil {
			var err error
			if p.check != nil {
				err = p.check(s, request)
			}
			if err == nil {
				return clearance{p, s}, nil
			}
			excess = cmp.Or(excess, err)
		}
	}
	return clearance{}, who.denied(method, cluster, cmp.Or(excess, r.needs()))
}

func (r rule) needs() error {
	var names []string
	for _, held := range roles {
		if _, permitted := r.roles[held]; permitted {
			names = append(names, string(held))
		}
	}
	if len(names) == 0 {
		return errors.New("that takes an admin of every cluster")
	}
	return fmt.Errorf("that takes the role %s there", strings.Join(names, " or "))
}

func (who identity) denied(method, cluster string, cause error) error {
	return rpc.Error(codes.PermissionDenied, pb.ErrorReason_ERROR_REASON_PERMISSION_DENIED,
		fmt.Sprintf("%s may not call %s in the cluster %.64q: %v", who.name, path.Base(method), cluster, cause))
}

// each checks every item of a list, and says which one fails.
func each[Item any](field string, items []Item, check func(Item) error) error {
	for i, item := range items {
		if err := check(item); err != nil {
			return fmt.Errorf("%s[%d]: %w", field, i, err)
		}
	}
	return nil
}
