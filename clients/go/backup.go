package berth

import (
	"context"
	"errors"
	"io"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

const restorePartBytes = 1 << 20

// Backup writes the cluster, as it was at the revision that it returns. After an error, what was written
// is no backup.
func (c *Client) Backup(ctx context.Context, to io.Writer) (revision int64, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var stream pb.ClusterService_BackupClusterClient
	part, err := retry(ctx, c.retries, func() (_ *pb.BackupClusterResponse, err error) {
		if stream, err = c.Clusters.BackupCluster(ctx, &pb.BackupClusterRequest{}); err != nil {
			return nil, err
		}
		return stream.Recv()
	})
	for revision = part.GetRevision(); err == nil; part, err = stream.Recv() {
		if _, err := to.Write(part.GetData()); err != nil {
			return 0, err
		}
	}
	if !errors.Is(err, io.EOF) {
		return 0, err
	}
	return revision, nil
}

// Restore makes the client's cluster from a backup, whole or not at all. It replaces one that has nodes
// or pods only with force.
//
// It waits out overload if it can seek in the backup. It never tries again after an outage, when the
// restore may have happened, and another would undo what has been done since.
func (c *Client) Restore(ctx context.Context, from io.Reader, force bool) (response *pb.RestoreClusterResponse, err error) {
	file, seeks := from.(io.Seeker)
	var start int64
	if seeks {
		start, err = file.Seek(0, io.SeekCurrent)
	}
	if !seeks || err != nil || c.retries.limit == 0 {
		return c.upload(ctx, from, force)
	}
	err = c.retries.untilAdmitted(ctx, func() (err error) {
		if _, err = file.Seek(start, io.SeekStart); err == nil {
			response, err = c.upload(ctx, from, force)
		}
		return err
	})
	return response, err
}

func (c *Client) upload(ctx context.Context, from io.Reader, force bool) (*pb.RestoreClusterResponse, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.Clusters.RestoreCluster(ctx)
	if err != nil {
		return nil, err
	}
	for {
		data, err := io.ReadAll(io.LimitReader(from, restorePartBytes))
		if err != nil {
			return nil, err
		}
		// Why a send failed is for the answer to say.
		if stream.Send(&pb.RestoreClusterRequest{Force: force, Data: data}) != nil || len(data) < restorePartBytes {
			return stream.CloseAndRecv()
		}
	}
}
