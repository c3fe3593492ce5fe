package api

import (
	"errors"
	"slices"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/core"
	"github.com/berth-scheduler/berth/service/internal/backup"
	"github.com/berth-scheduler/berth/service/internal/engine"
)

const backupPartBytes = 1 << 20

func (h *clusterService) BackupCluster(r *pb.BackupClusterRequest, call pb.ClusterService_BackupClusterServer) error {
	_, view, err := h.clusters.viewFor(call.Context(), r)
	if err != nil {
		return err
	}
	err = backup.Write(download{call, view.Revision()}, engine.Encode(view.Snapshot()))
	if errors.Is(err, backup.ErrTooLarge) {
		return refused("", &core.Error{Reason: core.LimitReached, Message: err.Error()})
	}
	return err
}

// A download is a backup's file on its way to the caller.
type download struct {
	call     pb.ClusterService_BackupClusterServer
	revision int64
}

func (d download) Write(data []byte) (sent int, _ error) {
	for part := range slices.Chunk(data, backupPartBytes) {
		// A message may be looked at after it is sent, when data is no longer ours.
		if err := d.call.Send(&pb.BackupClusterResponse{Revision: d.revision, Data: slices.Clone(part)}); err != nil {
			return sent, err
		}
		sent += len(part)
	}
	return sent, nil
}
